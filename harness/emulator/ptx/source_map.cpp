#include "harness/emulator/ptx/source_map.hpp"

#include <algorithm>

#include "harness/core/text.hpp"
#include "harness/emulator/ptx/declarations.hpp"

namespace samebits::emulator {
namespace {

constexpr std::size_t max_file_name_bytes = 4096;

/// nvcc finds its headers by way of its own folder.
bool is_toolkit_header(std::string_view path) {
  constexpr std::array marks{"/bin/../", "/usr/include/", "/usr/local/cuda"};
  return std::ranges::any_of(marks,
                             [&](const char* mark) { return path.find(mark) < path.size(); });
}

}  // namespace

SourceMap::SourceMap(std::string_view ptx) {
  if (ptx.find(".file") == std::string_view::npos) return;
  for (Lexer in(ptx); !in.peek().empty();) {
    if (in.take() != ".file") continue;
    const std::uint64_t number = read_integer(in);
    const std::string_view name = in.take();
    if (name.size() > 2 && name.size() < max_file_name_bytes)
      files_[number] = name.substr(1, name.size() - 2);
  }
}

SourceLine SourceMap::line_at(const Place& place) const {
  const auto file = files_.find(place[0]);
  if (file == files_.end()) return {};
  return {file->second, static_cast<unsigned>(place[1])};
}

SourceLine SourceMap::read_location(Lexer& in) {
  const auto read_place = [&] {
    return Place{read_integer(in), read_integer(in), read_integer(in)};
  };
  const Place place = read_place();
  SourceLine source = line_at(place);
  while (in.take_if(",")) {
    if (in.take() != "inlined_at") {
      in.take();  // the label of the function's name
      if (in.take_if("+")) in.take();
      continue;
    }
    const Place caller = read_place();
    if (!is_toolkit_header(source.file)) continue;
    const auto known = latest_.find(caller);
    source = known != latest_.end() ? known->second : line_at(caller);
  }
  return latest_[place] = source;
}

}  // namespace samebits::emulator
