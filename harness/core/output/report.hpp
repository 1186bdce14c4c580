// A command's report, and the tables in its text.
#pragma once

#include <string>
#include <vector>

#include "harness/core/json/json_writer.hpp"

namespace samebits {

/// What a command found, for people and for programs.
struct Report {
  std::string text;
  Json json;
};

using Row = std::vector<std::string>;

/// Prints the rows with their columns aligned.
std::string table(const std::vector<Row>& rows);

}  // namespace samebits
