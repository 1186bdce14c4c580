#include "harness/gate/ports/plugin_process.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <utility>

#include "harness/core/error.hpp"
#include "harness/core/interrupt.hpp"
#include "harness/core/json/json_writer.hpp"
#include "harness/core/shape.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

/// The inaccessible margin around shared memory: a whole number of pages on any machine.
constexpr std::size_t fence_bytes = 1 << 16;

const samebits_plugin* load_plugin(const Path& library) {
  void* const handle = dlopen(absolute(library).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) throw BadInput("{}", dlerror());
  const auto describe = reinterpret_cast<decltype(&samebits_describe_plugin)>(
      dlsym(handle, "samebits_describe_plugin"));
  if (describe == nullptr) throw BadInput("it does not export samebits_describe_plugin");
  const samebits_plugin* const plugin = describe();
  if (plugin == nullptr) throw CannotRun("it says that it cannot start");
  if (plugin->version < 1 || plugin->version > SAMEBITS_PLUGIN_VERSION) {
    throw BadInput("it has interface version {}, and this samebits loads versions 1 to {}",
                   plugin->version, SAMEBITS_PLUGIN_VERSION);
  }
  if (plugin->compute == nullptr) throw BadInput("it has no compute function");
  return plugin;
}

std::string declaration_of(const samebits_plugin& plugin) {
  const auto text = [](const char* word) { return Json(word != nullptr ? word : ""); };
  const auto describe = [&](const samebits_support& support) {
    return Json::object({{"op", text(support.op)},
                         {"dtypes", text(support.dtypes)},
                         {"rules", text(support.rules)},
                         {"takes", support.takes}});
  };
  return Json::object(
             {{"version", plugin.version},
              {"name", text(plugin.name)},
              {"has_nvidia_special_functions", plugin.has_nvidia_special_functions != 0},
              {"supports", Json::list(std::span(plugin.supports, plugin.support_count), describe)}})
      .one_line();
}

/// The child's loop. The two processes take turns with the mailbox, and pass the turn with one byte
/// on the socket. The first answer is the plug-in's declaration, or why it could not be loaded.
void serve(int socket, const Path& library, PluginMailbox& mailbox, const SharedMemory& output) {
  const auto answer = [&](samebits_status status, const std::string& text) {
    mailbox.status = status;
    std::snprintf(mailbox.text.data(), mailbox.text.size(), "%s", text.c_str());
  };
  const samebits_plugin* plugin = nullptr;
  try {
    plugin = load_plugin(library);
    answer(SAMEBITS_DONE, declaration_of(*plugin));
  } catch (const BadInput& error) {
    answer(SAMEBITS_FAILED, error.what());
  } catch (const std::exception& error) {
    answer(SAMEBITS_SKIPPED, error.what());
  }
  for (char turn = 0;
       write(socket, &turn, 1) == 1 && read(socket, &turn, 1) == 1 && plugin != nullptr;) {
    output.close_beyond(mailbox.output_bytes);
    mailbox.status = plugin->compute(&mailbox.call, &mailbox.result);
    std::fflush(stdout);
  }
}

}  // namespace

SharedMemory::SharedMemory(std::size_t size) {
  size = ceil_div(size, fence_bytes) * fence_bytes;
  void* const start = mmap(nullptr, size + (2 * fence_bytes), PROT_NONE,
                           MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) throw CannotRun("cannot map memory: {}", std::strerror(errno));
  bytes_ = {static_cast<std::byte*>(start) + fence_bytes, size};
  close_beyond(size);
}

SharedMemory::~SharedMemory() {
  munmap(bytes_.data() - fence_bytes, bytes_.size() + (2 * fence_bytes));
}

void SharedMemory::close_beyond(std::size_t size) const {
  const auto page = static_cast<std::size_t>(getpagesize());
  const std::size_t open = ceil_div(size, page) * page;
  mprotect(bytes_.data(), open, PROT_READ | PROT_WRITE);
  mprotect(bytes_.data() + open, bytes_.size() - open, PROT_NONE);
}

PluginProcess::PluginProcess(Path library, double timeout_seconds, PluginMailbox& mailbox,
                             const SharedMemory& output)
    : library_(std::move(library)),
      timeout_seconds_(timeout_seconds),
      mailbox_(mailbox),
      output_(output) {}

std::string PluginProcess::start() {
  child_ = std::make_unique<ChildProcess>(
      timeout_seconds_, [&](int socket) { serve(socket, library_, mailbox_, output_); });
  const std::string lead = "cannot load the plug-in " + quote_path(library_);
  if (const std::string failure = await_answer(); !failure.empty()) {
    throw CannotRun("{}: it {}", lead, failure);
  }
  const std::string text(mailbox_.text.data(), strnlen(mailbox_.text.data(), mailbox_.text.size()));
  if (mailbox_.status == SAMEBITS_DONE) return text;
  child_.reset();
  if (mailbox_.status == SAMEBITS_FAILED) throw BadInput("{}: {}", lead, printable(text));
  throw CannotRun("{}: {}", lead, printable(text));
}

void PluginProcess::compute() {
  child_->send("c");
  if (const std::string failure = await_answer(); !failure.empty()) {
    throw KernelFault("the plug-in {}", failure);
  }
}

std::string PluginProcess::await_answer() {
  while (true) {
    ChildProcess::wait_for_any(std::array<const ChildProcess*, 1>{child_.get()});
    const ChildProcess::Received received = child_->receive();
    if (!received.failure.empty()) child_.reset();
    if (!received.failure.empty() || !received.bytes.empty()) return received.failure;
    throw_if_interrupted();
  }
}

}  // namespace samebits
