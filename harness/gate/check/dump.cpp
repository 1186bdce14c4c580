#include "harness/gate/check/dump.hpp"

#include <utility>

#include "harness/core/error.hpp"
#include "harness/core/text.hpp"
#include "harness/files/tensors/npy.hpp"

namespace samebits {

Dump::Dump(Path folder) : folder_(std::move(folder)) { make_folder(folder_); }

void Dump::write(const Case& test, const Outcome& outcome) {
  const std::string name = test.name + ".npy";
  Path path = folder_;
  // The name of an input file may be among the terms, and must not lead out of the folder.
  for (const std::string_view term : split(name, '/')) path /= term == ".." ? "__" : term;
  const bool is_whole = outcome.window.count == element_count(outcome.shape, outcome.dtype);
  try {
    make_folder(path.parent_path());
    AtomicFile file(path);
    file.write(bytes_of(
        npy_header(outcome.dtype, is_whole ? outcome.shape : Shape{outcome.window.count})));
    file.write(outcome.bytes);
    file.commit();
  } catch (const BadInput& error) {
    throw CannotRun("{}", error.what());  // the judge would take BadInput for a refused call
  }
  ++files_;
}

}  // namespace samebits
