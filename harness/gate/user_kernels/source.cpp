#include "harness/gate/user_kernels/source.hpp"

#include <algorithm>
#include <utility>

#include "harness/core/error.hpp"
#include "harness/core/text.hpp"
#include "harness/core/text_file.hpp"
#include "harness/gate/user_kernels/nvcc.hpp"

namespace samebits {
namespace {

std::string without_spaces(std::string text) {
  std::erase(text, ' ');
  return text;
}

}  // namespace

KernelSource::KernelSource(Path file, std::vector<std::string> flags, Path folder)
    : file_(std::move(file)), flags_(std::move(flags)), folder_(std::move(folder)) {
  if (!is_ptx() && lowercase(file_.extension().native()) != ".cu")
    throw BadInput("{} should be a .cu or a .ptx file", quote_path(file_));
  if (!is_regular_file(file_)) throw BadInput("there is no file {}", quote_path(file_));
  if (is_ptx() && !flags_.empty())
    throw BadInput("{} is not compiled, so it takes no flags", quote_path(file_));
}

bool KernelSource::is_ptx() const { return lowercase(file_.extension().native()) == ".ptx"; }

const emulator::Ptx& KernelSource::ptx() const {
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  if (ptx_) return *ptx_;
  try {
    const std::string text = is_ptx() ? decode_text(read_file(file_, emulator::max_ptx_bytes))
                                      : compile_to_ptx(file_, flags_, folder_);
    try {
      ptx_ = emulator::Ptx::parse(text);
    } catch (const CannotRun& error) {
      throw BadInput("{}: {}", quote_path(file_), error.what());
    }
  } catch (const Error&) {
    failure_ = std::current_exception();
    throw;
  }
  return *ptx_;
}

emulator::KernelInfo KernelSource::kernel(const std::string& name) const {
  const std::vector<std::string> kernels = ptx().entries();
  std::vector<std::string> found;
  for (const std::string& entry : kernels) {
    if (entry == name) return ptx().kernel(entry);
    const std::string full = "::" + without_spaces(emulator::readable_name(entry));
    if (full.ends_with("::" + without_spaces(name))) found.push_back(entry);
  }
  if (found.size() == 1) return ptx().kernel(found[0]);
  if (!found.empty()) {
    throw BadInput("{} has several kernels named {}: give one of {}", quote_path(file_),
                   quote(name), join(found, ", ", quote));
  }
  constexpr std::size_t max_named = 20;
  const std::string names =
      join(std::span(kernels).first(std::min(kernels.size(), max_named)), ", ",
           [](const auto& entry) { return quote(emulator::readable_name(entry)); });
  throw BadInput("{} has no kernel named {}; it has {}", quote_path(file_), quote(name),
                 names.empty() ? "none, and a template needs an explicit instantiation" : names);
}

}  // namespace samebits
