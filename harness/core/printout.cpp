// The text is read in two passes. The first cuts it into groups and the text between them. A group
// is a call such as tensor(...), or a list of values in brackets. The second pass decides, line by
// line, whether the text between groups is bare numbers, a label to skip, or a mistake.
#include "harness/core/printout.hpp"

#include <algorithm>
#include <utility>

#include "harness/core/error.hpp"
#include "harness/core/printout_words.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

/// A label's brackets, such as a timestamp's, close within this many characters.
constexpr std::size_t max_label_bracket = 200;

/// Reads one group, which may go on for many lines.
class GroupReader {
 public:
  /// `label` is the text before the group on its first line. A log repeats it on the next lines.
  GroupReader(std::string_view text, std::string_view label)
      : rest_(text), prefix_(printout::words_of_prefix(label)) {}

  [[nodiscard]] std::string_view rest() const { return rest_; }
  [[nodiscard]] const std::optional<Shape>& shape() const { return shape_; }

  Printed read_item(std::size_t depth = 0) {
    if (depth > max_dimensions + 1)
      throw BadInput("the printed tensor has more than {} levels of brackets", max_dimensions);
    const std::size_t name = printout::constructor_length(rest_);
    if (name == 0 && !rest_.starts_with('[') && !rest_.starts_with('(')) {
      const std::string_view word = rest_.substr(0, rest_.find_first_of(" \t\n,;[]()"));
      rest_.remove_prefix(word.size());
      return {printout::value_word(word)};
    }
    const char closer = rest_[name] == '[' ? ']' : ')';
    rest_.remove_prefix(name + 1);
    Printed list;
    // The end of the text closes every bracket, because a paste may be cut short.
    for (skip_separators(); !rest_.empty() && !rest_.starts_with(closer); skip_separators()) {
      if (rest_.starts_with(']') || rest_.starts_with(')'))
        throw BadInput("the brackets of the printed tensor do not pair up, at {}", quote(rest_));
      if (name == 0 || !skip_keyword_argument()) list.items.push_back(read_item(depth + 1));
    }
    rest_.remove_prefix(std::min<std::size_t>(1, rest_.size()));
    return name > 0 && list.items.size() == 1 ? std::move(list.items[0]) : std::move(list);
  }

 private:
  void skip_separators() {
    while (!rest_.empty() && printout::separators.find(rest_[0]) != std::string_view::npos) {
      const bool ends_line = rest_[0] == '\n';
      rest_.remove_prefix(1);
      if (ends_line) rest_.remove_prefix(printout::repeated_prefix_length(rest_, prefix_));
    }
  }

  /// Skips "device='cuda:0'". Of "local_tensor=tensor(...)", it skips only the keyword.
  bool skip_keyword_argument() {
    const std::size_t equals = printout::name_length(rest_);
    if (equals == 0 || !rest_.substr(equals).starts_with('=')) return false;
    const std::string_view keyword = rest_.substr(0, equals);
    rest_.remove_prefix(equals + 1);
    if (keyword.ends_with("tensor") || keyword == "data") return true;

    std::size_t length = 0;
    for (int depth = 0; length < rest_.size(); ++length) {
      const char letter = rest_[length];
      if (depth == 0 && (letter == ',' || letter == ')' || letter == '\n')) break;
      if (letter == '(' || letter == '[') ++depth;
      if (letter == ')' || letter == ']') --depth;
    }
    if (keyword == "shape") shape_ = parse_shape(rest_.substr(0, length));
    rest_.remove_prefix(length);
    return true;
  }

  std::string_view rest_;
  std::vector<std::string_view> prefix_;
  std::optional<Shape> shape_;
};

/// A group, or the text between the groups of one line.
struct Segment {
  std::string_view text;
  std::optional<Printed> group;
  std::optional<Shape> shape;
};

/// The segments of one line. A group that spans several lines joins them into one.
using SegmentLine = std::vector<Segment>;

/// The length of the bracket that starts `text`, if it belongs to a label as in "[rank0]", "x[:3]"
/// or "Size([2, 3])". Otherwise 0.
std::size_t label_bracket_length(std::string_view text, bool follows_name) {
  text = text.substr(0, max_label_bracket);
  const std::string_view line = text.substr(0, text.find('\n'));
  std::size_t length = 0;
  for (int depth = 0; length == 0 || depth > 0; ++length) {
    if (length == line.size()) return 0;
    if (line[length] == '(' || line[length] == '[') ++depth;
    if (line[length] == ')' || line[length] == ']') --depth;
  }
  const std::string inside = lowercase(line.substr(1, length - 2));
  if (inside.find("tensor(") != std::string::npos || inside.find("array(") != std::string::npos)
    return 0;
  if (!follows_name) return line.substr(length).starts_with(':') ? length : 0;
  return std::ranges::any_of(printout::words_in(inside), printout::is_fraction) ? 0 : length;
}

/// Whether the bracket that starts `text` opens a list of values. "[10 Jan]" does not, but
/// "[0.1, oops]" does, so that the mistake in it is reported.
bool opens_values(std::string_view text) {
  text = text.substr(0, max_label_bracket);
  text.remove_prefix(std::min(text.find_first_not_of("[( \t\n"), text.size()));
  if (text.empty() || text.starts_with(']') || printout::constructor_length(text) > 0) return true;
  const std::vector<std::string_view> words =
      printout::words_in(text.substr(0, text.find_first_of("])\n")));
  if (words.empty()) return false;
  return printout::is_fraction(words[0]) || std::ranges::all_of(words, printout::is_value) ||
         (printout::is_value(words[0]) && text.substr(words[0].size()).starts_with(','));
}

std::vector<SegmentLine> cut_into_segments(std::string_view text) {
  std::vector<SegmentLine> lines(1);
  std::size_t line_start = 0;
  std::size_t text_start = 0;
  const auto end_text_at = [&](std::size_t end) {
    const std::string_view between = text.substr(text_start, end - text_start);
    if (!printout::words_in(between).empty()) lines.back().push_back({.text = trimmed(between)});
  };
  for (std::size_t at = 0; at < text.size();) {
    const std::string_view rest = text.substr(at);
    const bool is_bracket = rest.starts_with('[') || rest.starts_with('(');
    const bool follows_name = at > text_start && printout::name_length(text.substr(at - 1, 1)) > 0;
    if (const std::size_t label = is_bracket ? label_bracket_length(rest, follows_name) : 0) {
      at += label;
    } else if (is_bracket ? opens_values(rest) : printout::constructor_length(rest) > 0) {
      end_text_at(at);
      GroupReader reader(rest,
                         text.substr(line_start, std::min(at - line_start, max_label_bracket)));
      Printed group = reader.read_item();
      const std::size_t length = rest.size() - reader.rest().size();
      lines.back().push_back({rest.substr(0, length), std::move(group), reader.shape()});
      text_start = at += length;
    } else if (rest.starts_with('\n')) {
      end_text_at(at);
      lines.emplace_back();
      line_start = text_start = ++at;
    } else {
      at += std::max<std::size_t>(printout::name_length(rest), 1);
    }
  }
  end_text_at(text.size());
  return lines;
}

bool is_only_integers(const Segment& segment) {
  return std::ranges::all_of(printout::words_in(segment.text), printout::is_whole_number);
}

bool is_bare_integer_list(const Segment& segment) {
  return std::ranges::all_of(printout::words_in(segment.text), [](std::string_view word) {
    return printout::is_value(word) && !printout::is_fraction(word);
  });
}

/// The second pass.
class PrintoutBuilder {
 public:
  explicit PrintoutBuilder(bool has_groups) : has_groups_(has_groups) {}

  void add_line(SegmentLine& line) {
    std::size_t last_group = 0;
    std::size_t last_tensor = 0;  // the last group that has a name or a fraction
    for (std::size_t i = 0; i < line.size(); ++i) {
      if (line[i].group) last_group = i;
      if (line[i].group && !is_bare_integer_list(line[i])) last_tensor = i;
    }
    bool is_prefix = true;
    for (std::size_t i = 0; i < line.size(); ++i) {
      Segment& segment = line[i];
      // Integers in front of a tensor are a rank, a step or a shape, as from print(step, x).
      const bool is_counter = is_prefix && i < last_tensor && is_only_integers(segment);
      if (is_counter) {
        skip(segment.text);
      } else if (segment.group) {
        printout_.shape = printout_.items.empty() ? segment.shape : std::nullopt;
        printout_.items.push_back(*std::move(segment.group));
        is_prefix = false;
      } else {
        add_text(segment.text, i < last_group);
      }
    }
  }

  Printout take() { return std::move(printout_); }

 private:
  void skip(std::string_view text) {
    if (!printout::words_in(text).empty()) printout_.skipped.emplace_back(trimmed(text));
  }

  /// Adds the words if they are all values.
  bool add_values(std::string_view text) {
    const std::vector<std::string_view> words = printout::words_in(text);
    if (words.empty() || !std::ranges::all_of(words, printout::is_value)) return false;
    for (const std::string_view word : words)
      printout_.items.push_back({printout::value_word(word)});
    printout_.shape.reset();
    return true;
  }

  void add_text(std::string_view text, bool precedes_group) {
    if (add_values(text)) return;
    if (precedes_group || text.ends_with(':')) return skip(text);

    // The paste may begin inside a tensor: "0.2, 0.3], device='cuda:0')".
    if (const std::size_t close = text.find(']');
        close < text.find('[') && add_values(text.substr(0, close))) {
      text.remove_prefix(close);
    } else if (const std::size_t end = text.find_last_of(":=]") + 1; end > 0 && !has_groups_) {
      // Bare numbers may have a label, but one with a fraction in it may be a value: "a=0.1 b=0.2".
      std::string label(text.substr(0, end));
      std::ranges::replace(label, '=', ' ');
      if (std::ranges::any_of(printout::words_in(label), printout::is_fraction))
        throw BadInput("cannot tell the values from the labels in {}: put them in [brackets]",
                       quote(text));
      if (add_values(text.substr(end))) return skip(text.substr(0, end));
    }
    printout::require_no_stray_number(text);
    skip(text);
  }

  bool has_groups_;
  Printout printout_;
};

void collect_words(const Printed& printed, std::vector<std::string>& words) {
  if (!printed.is_list()) words.push_back(printed.word);
  for (const Printed& item : printed.items) collect_words(item, words);
}

}  // namespace

std::size_t Printed::depth() const {
  std::size_t deepest = 0;
  for (const Printed& item : items) deepest = std::max(deepest, item.depth());
  return is_list() ? deepest + 1 : 0;
}

std::vector<std::string> Printed::words() const {
  std::vector<std::string> all;
  collect_words(*this, all);
  return all;
}

Printout read_printout(std::string_view text) {
  if (text.size() > max_printout_bytes)
    throw BadInput("the printout is too long: the limit is {} bytes", grouped(max_printout_bytes));
  const std::string plain = printout::plain_text(text);
  std::vector<SegmentLine> lines = cut_into_segments(plain);
  PrintoutBuilder builder(std::ranges::any_of(lines, [](const SegmentLine& line) {
    return std::ranges::any_of(line,
                               [](const Segment& segment) { return segment.group.has_value(); });
  }));
  for (SegmentLine& line : lines) builder.add_line(line);
  return builder.take();
}

}  // namespace samebits
