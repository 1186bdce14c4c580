#include "harness/hardware/fleet/host_list.hpp"

#include <algorithm>
#include <iterator>

#include "harness/core/error.hpp"
#include "harness/core/files.hpp"
#include "harness/core/numbers.hpp"
#include "harness/core/text.hpp"
#include "harness/core/text_file.hpp"

namespace samebits {
namespace {

constexpr std::size_t max_host_file_bytes = 16 << 20;

void require_room(std::uint64_t hosts) {
  if (hosts > max_hosts) throw BadInput("too many hosts: the limit is {}", grouped(max_hosts));
}

/// Expands the text between brackets, such as "01-04,07". Numbers are as wide as the first of their
/// range.
std::vector<std::string> expand_ranges(std::string_view ranges) {
  std::vector<std::string> numbers;
  for (const std::string_view range : split(ranges, ',')) {
    const std::vector<std::string_view> ends = split(range, '-');
    const auto is_number = [](std::string_view end) {
      const std::string_view digits = trimmed(end);
      return !digits.empty() && digits.size() < 19 &&
             digits.find_first_not_of("0123456789") == std::string_view::npos;
    };
    if (ends.size() > 2 || !std::ranges::all_of(ends, is_number)) {
      throw BadInput("expected a number or a range such as 01-16 between brackets, not {}",
                     quote(range));
    }
    const std::uint64_t first = parse_unsigned("a host's number", ends.front());
    const std::uint64_t last = parse_unsigned("a host's number", ends.back());
    if (last < first) throw BadInput("the range {} runs backwards", quote(range));
    require_room(numbers.size() + (last - first) + 1);
    for (std::uint64_t number = first; number <= last; ++number) {
      numbers.push_back(formatted("{:0{}}", number, trimmed(ends.front()).size()));
    }
  }
  return numbers;
}

std::vector<std::string> expand_pattern(std::string_view pattern) {
  std::vector<std::string> names{""};
  for (std::string_view rest = pattern; !rest.empty();) {
    const bool is_range = rest.starts_with('[');
    const std::size_t end = is_range ? rest.find(']') : rest.find_first_of("[]");
    if (is_range ? end == std::string_view::npos : end == 0)
      throw BadInput("the brackets of {} do not pair up", quote(pattern));
    const std::vector<std::string> endings = is_range
                                                 ? expand_ranges(rest.substr(1, end - 1))
                                                 : std::vector{std::string(rest.substr(0, end))};
    rest.remove_prefix(is_range ? end + 1 : std::min(end, rest.size()));

    require_room(std::uint64_t{names.size()} * endings.size());
    if (names[0].size() + endings[0].size() > longest_host_name) {
      throw BadInput("{} is too long for a host's name: the limit is {} bytes", quote(pattern),
                     longest_host_name);
    }
    std::vector<std::string> longer;
    for (const std::string& name : names) {
      for (const std::string& ending : endings) longer.push_back(name + ending);
    }
    names = std::move(longer);
  }
  return names;
}

/// The host's name without what Slurm, MPI, Kubernetes and DNS put around it. A setting such as
/// "slots=8" gives the empty text.
std::string_view host_in(std::string_view word) {
  if (lowercase(word) == "nodename=default") return {};
  for (const std::string_view prefix : {"node/", "nodename="}) {
    if (lowercase(word).starts_with(prefix)) word.remove_prefix(prefix.size());
  }
  if (word.find('=') != std::string_view::npos) return {};
  const std::size_t colon = word.find(':');  // MPICH's HOST:SLOTS
  if (colon != std::string_view::npos &&
      word.find_first_not_of("0123456789", colon + 1) == std::string_view::npos)
    word = word.substr(0, colon);
  if (word.ends_with('.')) word.remove_suffix(1);
  return word;
}

std::vector<std::string> hosts_in_file(const Path& path) {
  const std::string text = decode_text(read_file(path, max_host_file_bytes));
  std::vector<std::string> hosts;
  std::size_t number = 0;
  for (const std::string_view line : split_lines(text)) {
    ++number;
    try {
      std::string list(line.substr(0, line.find('#')));
      std::erase(list, '"');
      for (const std::string& word : expand_hosts(list)) {
        if (const std::string_view host = host_in(word); !host.empty()) hosts.emplace_back(host);
      }
      require_room(hosts.size());
    } catch (const BadInput& error) {
      throw BadInput("{}, line {}: {}", quote_path(path), number, error.what());
    }
  }
  return hosts;
}

bool names_a_file(const std::string& source) {
  std::error_code unknown;
  return source.find('/') != std::string::npos || lowercase(source).ends_with(".txt") ||
         std::filesystem::is_regular_file(source, unknown);
}

/// The name with its last number raised by one: "gpu09.lab" gives "gpu10.lab".
std::string next_host(std::string name) {
  std::size_t at = name.find_last_of("0123456789");
  if (at == std::string::npos) return "";
  for (; name[at] == '9'; --at) {
    name[at] = '0';
    if (at == 0 || name[at - 1] < '0' || name[at - 1] > '9') return name.insert(at, "1");
  }
  ++name[at];
  return name;
}

}  // namespace

std::vector<std::string> expand_hosts(std::string_view list) {
  std::vector<std::string> hosts;
  std::string pattern;
  bool in_brackets = false;
  for (const char letter : std::string(list) + ',') {
    if (letter == '[' || letter == ']') in_brackets = letter == '[';
    if (in_brackets || std::string_view(",; \t\r\n").find(letter) == std::string_view::npos) {
      pattern += letter;
    } else if (!pattern.empty()) {
      std::ranges::move(expand_pattern(pattern), std::back_inserter(hosts));
      require_room(hosts.size());
      pattern.clear();
    }
  }
  if (in_brackets) throw BadInput("the brackets of {} do not pair up", quote(list));
  return hosts;
}

std::vector<std::string> read_hosts(std::span<const std::string> sources) {
  std::vector<std::string> hosts;
  for (const std::string& source : sources) {
    const std::vector<std::string> named =
        names_a_file(source) ? hosts_in_file(source) : expand_hosts(source);
    if (named.empty()) throw BadInput("{} names no host", quote(source));
    hosts.insert(hosts.end(), named.begin(), named.end());
    require_room(hosts.size());
  }
  return hosts;
}

std::string hosts_text(std::vector<std::string> hosts) {
  hosts.erase(std::ranges::unique(hosts).begin(), hosts.end());
  std::vector<std::string> runs;
  for (std::size_t first = 0, end = 1; first < hosts.size(); first = end++) {
    while (end < hosts.size() && hosts[end] == next_host(hosts[end - 1])) ++end;
    runs.push_back(end - first == 1 ? hosts[first]
                                    : formatted("{}{}{}", hosts[first],
                                                end - first == 2 ? ", " : " to ", hosts[end - 1]));
  }
  return join(runs, ", ");
}

}  // namespace samebits
