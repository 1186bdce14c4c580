#include "harness/core/output/markup.hpp"

#include "harness/core/embedded.hpp"
#include "harness/core/format.hpp"
#include "harness/core/text.hpp"

namespace samebits {

std::string escaped(std::string_view text) {
  std::string markup;
  for (const char letter : join(split(text, '\n'), "\n", printable)) {
    if (std::string_view("&<>\"'\n").find(letter) == std::string_view::npos) {
      markup += letter;
    } else {
      markup += formatted("&#{};", int{letter});
    }
  }
  return markup;
}

std::string self_contained_page(std::string_view title, std::string_view body) {
  return formatted(
      "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n"
      "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src "
      "'unsafe-inline'\">\n"
      "<meta name=viewport content='width=device-width, initial-scale=1'>\n"
      "<title>{}</title>\n<style>\n{}</style>\n{}</html>\n",
      title, embedded_file("harness/core/output/page.css"), body);
}

}  // namespace samebits
