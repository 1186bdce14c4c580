#include "harness/core/scratch_folder.hpp"

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "harness/core/error.hpp"

namespace samebits {

ScratchFolder::ScratchFolder() {
  std::string pattern = absolute(std::filesystem::temp_directory_path()) / "samebits-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr)
    throw CannotRun("cannot make a temporary folder: {}", std::strerror(errno));
  path_ = pattern;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  remove_all(path_, ignored);
}

}  // namespace samebits
