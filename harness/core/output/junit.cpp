#include "harness/core/output/junit.hpp"

#include <algorithm>

#include "harness/core/format.hpp"
#include "harness/core/machine.hpp"
#include "harness/core/output/markup.hpp"

namespace samebits {
namespace {

std::string junit_body(const JunitCase& test) {
  using enum JunitCase::Result;
  if (test.result == passed) return "";
  if (test.result == skipped) return formatted(R"(<skipped message="{}"/>)", escaped(test.message));
  return formatted(R"(<{0} type="{1}" message="{2}">{3}</{0}>)",
                   test.result == failure ? "failure" : "error", escaped(test.type),
                   escaped(test.message), escaped(test.details));
}

}  // namespace

std::string junit_xml(const JunitSuite& suite) {
  using enum JunitCase::Result;
  const auto count = [&](JunitCase::Result result) {
    return std::ranges::count(suite.cases, result, &JunitCase::result);
  };
  std::string started = utc_text(std::time(nullptr) - static_cast<std::time_t>(suite.seconds));
  started.pop_back();  // Ant's schema allows no time zone

  std::string xml = formatted(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
      R"(  <testsuite id="0" package="samebits" name="samebits" timestamp="{}" hostname="{}" )"
      "tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\" time=\"{:.3f}\">\n    "
      "<properties>\n",
      started, escaped(host_name()), suite.cases.size(), count(failure), count(error),
      count(skipped), suite.seconds);
  for (const auto& [name, value] : suite.properties) {
    xml += formatted("      <property name=\"{}\" value=\"{}\"/>\n", name, escaped(value));
  }
  xml += "    </properties>\n";
  for (const JunitCase& test : suite.cases) {
    const std::string body = junit_body(test);
    xml += formatted(R"(    <testcase classname="samebits.{}" name="{}" time="{:.3f}"{})",
                     escaped(test.group), escaped(test.name), test.seconds,
                     body.empty() ? "/>\n" : ">" + body + "</testcase>\n");
  }
  return xml + formatted(
                   "    <system-out>{}</system-out>\n    <system-err/>\n  </testsuite>\n"
                   "</testsuites>\n",
                   escaped(suite.remarks));
}

}  // namespace samebits
