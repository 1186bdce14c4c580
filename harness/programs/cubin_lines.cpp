#include "harness/programs/cubin_lines.hpp"

#include <algorithm>
#include <map>
#include <vector>

#include "harness/core/text.hpp"
#include "harness/programs/elf.hpp"

namespace samebits {
namespace {

class DwarfCursor {
 public:
  explicit DwarfCursor(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] bool is_at_end() const { return rest_.empty(); }

  std::string_view take(std::uint64_t size) {
    const std::string_view taken = bytes_in(rest_, 0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  template <class Field>
  Field field() {
    return field_in<Field>(take(sizeof(Field)), 0);
  }

  std::string_view text() {
    const std::string_view taken = take(rest_.find('\0'));
    take(1);
    return taken;
  }

  /// LEB128. A negative number comes modulo 2^64.
  std::uint64_t number(bool is_signed = false) {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 57; shift += 7) {
      const auto byte = field<std::uint8_t>();
      value |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return is_signed && byte >= 0x40 ? value | (~0ULL << (shift + 7)) : value;
    }
    throw CannotRun("the binary is damaged: a number in its line table has no end");
  }

 private:
  std::string_view rest_;
};

struct LineRow {
  std::uint64_t address = 0;  ///< in its function
  std::uint64_t file = 1;
  std::uint64_t line = 1;
};

struct LineTable {
  std::vector<std::string> files;
  std::vector<std::vector<LineRow>> functions;
};

std::vector<std::string> read_file_names(DwarfCursor& header) {
  std::vector<std::string_view> folders;
  for (auto name = header.text(); !name.empty(); name = header.text()) folders.push_back(name);
  std::vector<std::string> files;
  for (auto name = header.text(); !name.empty(); name = header.text()) {
    const std::uint64_t folder = header.number() - 1;
    header.number();  // the file's time
    header.number();  // and its size
    std::string path(name);
    if (folder < folders.size()) path = formatted("{}/{}", folders[folder].substr(0, 4096), name);
    std::ranges::replace_if(path, [](char c) { return c == '"' || c == '\n'; }, '?');
    files.push_back(std::move(path));
  }
  return files;
}

/// The first unit of a section in the format of DWARF 2, section 6.2. Empty for another version.
LineTable read_line_table(std::string_view section) {
  enum : std::uint8_t { extended, copy, advance_pc, advance_line, set_file, add_pc = 8, fixed_pc };
  if (section.empty()) return {};
  DwarfCursor program(bytes_in(section, 4, field_in<std::uint32_t>(section, 0)));
  if (program.field<std::uint16_t>() != 2) return {};
  DwarfCursor header(program.take(program.field<std::uint32_t>()));
  const unsigned step = header.field<std::uint8_t>();
  header.take(1);
  const auto line_base = static_cast<std::uint64_t>(std::int64_t{header.field<std::int8_t>()});
  const unsigned line_range = std::max<unsigned>(header.field<std::uint8_t>(), 1);
  const unsigned first_special = header.field<std::uint8_t>();
  const std::string_view operand_counts = header.take(first_special - 1);
  LineTable table{read_file_names(header)};

  std::vector<LineRow> rows;
  for (LineRow row; !program.is_at_end();) {
    const unsigned opcode = program.field<std::uint8_t>();
    if (opcode >= first_special) {
      row.address += step * ((opcode - first_special) / line_range);
      row.line += line_base + ((opcode - first_special) % line_range);
      rows.push_back(row);
    } else if (opcode == extended) {
      if (!program.take(program.number()).starts_with('\1')) continue;
      table.functions.push_back(std::move(rows));
      rows = {};
      row = {};
    } else if (opcode == copy) {
      rows.push_back(row);
    } else if (opcode == advance_pc) {
      row.address += step * program.number();
    } else if (opcode == advance_line) {
      row.line += program.number(true);
    } else if (opcode == set_file) {
      row.file = program.number();
    } else if (opcode == add_pc) {
      row.address += step * ((255 - first_special) / line_range);
    } else if (opcode == fixed_pc) {
      row.address += program.field<std::uint16_t>();
    } else {
      for (int left = operand_counts[opcode - 1] & 0xFF; left > 0; --left) program.number();
    }
  }
  return table;
}

bool starts_an_instruction(std::string_view line) {
  return !line.empty() && ((line[0] >= 'a' && line[0] <= 'z') || line[0] == '@');
}

}  // namespace

std::string with_source_lines(std::string ptx, std::string_view cubin) {
  const LineTable to_source = read_line_table(elf_section(cubin, ".debug_line").value_or(""));
  const LineTable to_ptx = read_line_table(elf_section(cubin, ".nv_debug_line_sass").value_or(""));
  if (to_source.functions.size() != to_ptx.functions.size()) return ptx;

  std::map<std::uint64_t, LineRow> by_ptx_line;
  for (std::size_t function = 0; function < to_ptx.functions.size(); ++function) {
    const std::vector<LineRow>& sources = to_source.functions[function];
    std::size_t passed = 0;
    for (const LineRow& row : to_ptx.functions[function]) {
      while (passed < sources.size() && sources[passed].address <= row.address) ++passed;
      if (passed > 0) by_ptx_line.try_emplace(row.line, sources[passed - 1]);
    }
  }

  std::string text;
  std::uint64_t number = 0;
  bool is_between_statements = false;
  for (const std::string_view line : split(ptx, '\n')) {
    // The tables also name a function's first line, and the last line of a call that has several.
    const auto source = by_ptx_line.find(++number);
    if (source != by_ptx_line.end() && is_between_statements && starts_an_instruction(line))
      text += formatted(".loc {} {} 0 ", source->second.file, source->second.line);
    text.append(line).append("\n");
    if (const std::string_view words = trimmed(line); !words.empty())
      is_between_statements = std::string_view(";:{}").find(words.back()) != std::string_view::npos;
  }
  for (std::size_t index = 0; index < to_source.files.size(); ++index)
    text += formatted(".file {} \"{}\"\n", index + 1, to_source.files[index]);
  return text;
}

}  // namespace samebits
