#include "harness/core/text.hpp"

#include <string>

#include "harness/core/json/json_writer.hpp"
#include "harness/core/machine.hpp"
#include "harness/core/text_file.hpp"
#include "harness/hardware/fleet/host_list.hpp"
#include "suites/tests/support.hpp"

namespace samebits {
namespace {

TEST_CASE("Text: each Unicode encoding becomes UTF-8, and other bytes are kept") {
  using namespace std::string_literals;
  const std::string text = "z\u00E9\U0001F600";
  CHECK(decode_text("\xEF\xBB\xBF" + text) == text);
  CHECK(decode_text("\xFF\xFEz\0\xE9\0\x3D\xD8\0\xDE"s) == text);
  CHECK(decode_text("\xFE\xFF\0z\0\xE9\xD8\x3D\xDE\0"s) == text);
  CHECK(decode_text("\xFF\xFE\0\0z\0\0\0\xE9\0\0\0\0\xF6\x01\0"s) == text);
  CHECK(decode_text("\xFF\xFE\0\xDCz\0"s) == "\uFFFDz");
  for (const std::string& kept : {""s, "z"s, "caf\xE9\nz"s, "text\0\0z"s})
    CHECK(decode_text(kept) == kept);
  for (const char* mark : {"\xEF\xBB\xBF", "\xFF\xFE"}) CHECK(decode_text(mark).empty());
}

TEST_CASE("Text: lines end in LF, CRLF or CR") {
  CHECK(join(split_lines("a\r\nb\rc\n\nd\r"), "|") == "a|b|c||d");
}

TEST_CASE("Text: only * and ? are special in a glob") {
  CHECK(matches_glob("a*/?.b", "a/x/y.b"));
  CHECK(matches_glob("*[0-9]\\", "n[0-9]\\"));
  CHECK_FALSE(matches_glob("n[0-9]", "n1"));
  CHECK_FALSE(matches_glob(std::string_view("*\0x", 3), "a"));
}

TEST_CASE("Text: a time needs a zone, which may be an offset") {
  for (const char* time :
       {"2001-09-09T01:46:40+00:00", "2001-09-09 03:46:40.25+02:00", "2001-09-08T20:16:40-0530"})
    CHECK(parse_utc(time) == 1'000'000'000);
  CHECK_FAILS(BadInput, parse_utc("2001-09-09T01:46:40"), "with its zone");
}

TEST_CASE("Text: only consecutive hosts become a range") {
  CHECK(hosts_text({"gpu017", "gpu051"}) == "gpu017, gpu051");
  CHECK(hosts_text({"a", "n8.x", "n9.x", "n9.x", "n10.x", "n12.x"}) == "a, n8.x to n10.x, n12.x");
}

TEST_CASE("Text: copies of a Json are independent") {
  Json original = Json::list();
  Json copy = original;
  Json assigned;
  assigned = original;
  copy.push(1);
  original.push(2);
  CHECK(original.one_line() + copy.one_line() + assigned.one_line() == "[2]\n[1]\n[]\n");
}

}  // namespace
}  // namespace samebits
