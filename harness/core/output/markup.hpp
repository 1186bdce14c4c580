#pragma once

#include <string>
#include <string_view>

namespace samebits {

/// Text that stays text in XML and HTML, both in an attribute and between tags.
std::string escaped(std::string_view text);

/// An HTML document that fetches nothing and runs no script.
std::string self_contained_page(std::string_view title, std::string_view body);

}  // namespace samebits
