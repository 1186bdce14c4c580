// JUnit XML, in the dialect of Apache Ant, which Jenkins, GitLab and GitHub's reporters all read.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace samebits {

struct JunitCase {
  enum class Result { passed, skipped, failure, error };

  std::string group;
  std::string name;
  double seconds = 0;
  Result result = Result::passed;
  std::string_view type;  ///< of the failure or the error
  std::string message;
  std::string details;
};

struct JunitSuite {
  double seconds = 0;  ///< how long the run took; it is taken to have just ended
  std::vector<std::pair<std::string_view, std::string>> properties;
  std::vector<JunitCase> cases;
  std::string remarks;
};

std::string junit_xml(const JunitSuite& suite);

}  // namespace samebits
