#include "harness/gate/golden/manifest.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "harness/core/error.hpp"
#include "harness/core/numbers.hpp"
#include "harness/core/sha256.hpp"
#include "harness/core/text.hpp"
#include "harness/core/text_file.hpp"
#include "harness/gate/golden/golden_file.hpp"

namespace samebits {
namespace {

constexpr std::string_view signature = "samebits-goldens";
constexpr std::size_t digits_in_name = 12;

/// Reads the fields of one line of a manifest, from left to right.
class Fields {
 public:
  explicit Fields(std::string_view line) : rest_(trimmed(line)) {}

  std::string word(std::string_view what) {
    if (rest_.empty()) throw BadInput("the line ends before its {}", what);
    const std::string_view word = rest_.substr(0, rest_.find_first_of(" \t"));
    rest_ = trimmed(rest_.substr(word.size()));
    return lowercase(word);
  }

  std::string rest() { return std::string(std::exchange(rest_, {})); }

  std::string digest() {
    std::string digest = word("SHA-256");
    if (digest.size() != 64 || digest.find_first_not_of("0123456789abcdef") != std::string::npos) {
      throw BadInput("{} is not a SHA-256 digest", quote(digest));
    }
    return digest;
  }

  void finish() const {
    if (!rest_.empty()) throw BadInput("unexpected {} at the end of the line", quote(rest_));
  }

 private:
  std::string_view rest_;
};

void read_signature(Fields& fields) {
  if (fields.word("signature") != signature) {
    throw BadInput("this is not a manifest: it should start with '{} VERSION'", signature);
  }
  check_golden_format(parse_unsigned("the format version", fields.word("format version")));
}

void read_revision(Fields& fields, Manifest& manifest) {
  const std::string op = fields.word("op");
  const std::uint64_t number = parse_unsigned("the revision", fields.word("revision"));
  if (number > std::numeric_limits<int>::max()) throw BadInput("the revision is too large");
  manifest.revisions[op][static_cast<int>(number)] = fields.rest();
}

void read_file_entry(Fields& fields, Manifest& manifest) {
  const std::string name = fields.word("file name");
  const std::string digest = fields.digest();
  const std::size_t first_dot = name.find('.');
  const std::size_t digest_dot = name.rfind('.', name.rfind('.') - 1);
  const Family family{.op = name.substr(0, first_dot),
                      .rules = name.substr(first_dot + 1, digest_dot - first_dot - 1)};
  if (name != golden_file_name(family, digest) || name.find('/') != std::string::npos) {
    throw BadInput("{} is not OP.RULES.DIGITS.h5, with the first digits of its digest",
                   quote(name));
  }
  if (!manifest.files.emplace(family, digest).second) {
    throw BadInput("a second file for {} under {}", quote(family.op), quote(family.rules));
  }
}

void read_answer(Fields& fields, Manifest& manifest) {
  const std::string key = fields.word("key");
  family_of(key);
  const Answer answer{.dtype = parse_dtype(fields.word("dtype")),
                      .shape = parse_shape(fields.word("shape")),
                      .offset_after = parse_unsigned("the offset", fields.word("offset")),
                      .sha256 = fields.digest()};
  if (!manifest.answers.emplace(key, answer).second)
    throw BadInput("{} is listed twice", quote(key));
}

void read_entry(Fields& fields, Manifest& manifest) {
  const std::string kind = fields.word("kind");
  if (kind == "suite") {
    manifest.suites.insert(fields.rest());
  } else if (kind == "revision") {
    read_revision(fields, manifest);
  } else if (kind == "file") {
    read_file_entry(fields, manifest);
  } else if (kind == "golden") {
    read_answer(fields, manifest);
  } else {
    unknown_word("kind of line", kind, {"suite", "revision", "file", "golden"});
  }
}

}  // namespace

int Manifest::revision_of(std::string_view op) const {
  const auto history = revisions.find(op);
  return history == revisions.end() ? 0 : history->second.rbegin()->first;
}

std::set<std::string> Manifest::file_names() const {
  std::set<std::string> names;
  for (const auto& [family, digest] : files) names.insert(golden_file_name(family, digest));
  return names;
}

std::string golden_file_name(const Family& family, std::string_view sha256) {
  return formatted("{}.{}.{}.h5", family.op, family.rules, sha256.substr(0, digits_in_name));
}

bool is_named_after_contents(const Path& path) {
  const std::string digits = path.stem().extension().native();
  if (path.extension() != ".h5" || digits.size() != digits_in_name + 1) return false;
  if (!is_regular_file(path) || file_size(path) > max_golden_file_bytes) return false;
  return sha256(bytes_of(read_file(path, max_golden_file_bytes))).starts_with(digits.substr(1));
}

Manifest parse_manifest(std::string_view bytes, const std::string& source) {
  const std::string text = decode_text(bytes);
  Manifest manifest;
  bool has_signature = false;
  std::size_t number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    if (trimmed(line).empty() || trimmed(line).starts_with('#')) continue;
    try {
      Fields fields(line);
      if (std::exchange(has_signature, true)) {
        read_entry(fields, manifest);
      } else {
        read_signature(fields);
      }
      fields.finish();
    } catch (const BadInput& error) {
      throw BadInput("{}, line {}: {}", source, number, error.what());
    }
  }
  if (!has_signature) throw BadInput("{} is empty", source);
  return manifest;
}

std::string to_text(const Manifest& manifest) {
  std::string text = formatted("{} {}\n", signature, golden_format_version);
  text += "# Written by `samebits golden update`. Do not edit it by hand.\n\n";
  for (const std::string& suite : manifest.suites) text += formatted("suite {}\n", suite);

  text += "\n# op, revision, reason\n";
  for (const auto& [op, history] : manifest.revisions) {
    for (const auto& [number, reason] : history) {
      text += formatted("revision {} {} {}\n", op, number, reason);
    }
  }
  text += "\n# name, SHA-256\n";
  for (const auto& [family, digest] : manifest.files) {
    text += formatted("file {} {}\n", golden_file_name(family, digest), digest);
  }
  text += "\n# key, dtype, shape, offset afterwards, SHA-256\n";
  for (const auto& [key, answer] : manifest.answers) {
    text += formatted("golden {} {} {} {} {}\n", key, name_of(answer.dtype), to_text(answer.shape),
                      answer.offset_after, answer.sha256);
  }
  return text;
}

}  // namespace samebits
