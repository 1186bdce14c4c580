// Wrong elements, as text and as JSON.
#pragma once

#include <string>
#include <string_view>

#include "harness/core/json/json_writer.hpp"
#include "harness/gate/compare/mismatch.hpp"

namespace samebits {

/// "element 7: new 0x3F800001 (1.0000001), old 0x3F800000 (1), 1 ulp; block 0, thread 7, ..."
std::string describe(const WrongElement& element, DType dtype, std::string_view got_from,
                     std::string_view wanted_from);

/// Adds the keys mismatches, first_index and elements.
void add_mismatch(Json& object, const Mismatch& mismatch, std::string_view got_from,
                  std::string_view wanted_from);

}  // namespace samebits
