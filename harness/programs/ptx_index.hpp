// Cuts one kernel or variable out of a PTX module. A framework's module may have thousands of
// kernels in tens of megabytes, of which a program launches a few.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace samebits {

/// Knows where each top-level declaration is. It matches braces, and parses nothing inside them.
class PtxIndex {
 public:
  /// Throws CannotRun if a declaration never ends.
  explicit PtxIndex(std::string text);
  PtxIndex(const PtxIndex&) = delete;
  PtxIndex& operator=(const PtxIndex&) = delete;

  enum class Kind { directive, kernel, function, variable, managed_variable, other };

  /// What is only `.extern` here does not count.
  [[nodiscard]] bool declares(std::string_view name, Kind kind) const;

  /// Whether the name means the same in the modules that are linked to this one.
  [[nodiscard]] bool is_visible(std::string_view name) const;

  [[nodiscard]] std::vector<std::string_view> kernels() const;

  /// A module with this declaration and all that it names, each on its original line.
  [[nodiscard]] std::string cut(std::string_view name) const;

  /// For each of a kernel's parameters, the alignment of an array, or 0 for a scalar.
  [[nodiscard]] std::vector<std::size_t> array_alignments(std::string_view kernel) const;

 private:
  struct Declaration {
    Kind kind;
    std::string_view name;
    std::string_view text;
    std::size_t line;
  };

  std::string text_;
  std::vector<Declaration> declarations_;
  std::unordered_multimap<std::string_view, std::size_t> by_name_;  ///< with prototypes
  std::string_view last_comment_;                                   ///< may hold ptxas's options
};

}  // namespace samebits
