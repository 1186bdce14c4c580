// What the XML and HTML reports share.
#pragma once

#include <string>
#include <string_view>

namespace samebits {

/// Escapes text for XML and HTML, both for an attribute and for between tags.
std::string escaped(std::string_view text);

/// An HTML document that fetches nothing and runs no script.
std::string self_contained_page(std::string_view title, std::string_view body);

}  // namespace samebits
