// The one interface to whatever the gate judges: one of our backends, a port or a user's kernel.
#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "harness/compute/backends/backend.hpp"
#include "harness/gate/check/leniency.hpp"
#include "harness/gate/ports/port.hpp"

namespace samebits {

/// How an implementation stands to the reference, which decides who can be blamed.
enum class Standing {
  reference,  ///< it is the reference, so only a stored answer can contradict it
  peer,       ///< our own kernels: a second opinion, which may show the reference to be wrong
  foreign,    ///< someone else's code, which is simply held to the reference
};

struct ImplementationInfo {
  std::string name;                ///< one word, which reports and waivers call the backend
  std::string description;         ///< what runs, and whether that is a GPU
  std::vector<std::string> flags;  ///< that choose it for `samebits check`; none if no command can
  Standing standing = Standing::foreign;
  bool is_concurrent = false;  ///< whether several threads may run cases at once
  Device* device = nullptr;    ///< null unless samebits itself launches kernels

  [[nodiscard]] bool is_hardware() const { return device != nullptr && device->info().hardware; }
};

/// Why an implementation gave no outcome for a case.
struct Skip {
  std::string reason;
};

class Implementation {
 public:
  using Result = std::variant<Outcome, Skip>;

  virtual ~Implementation() = default;

  [[nodiscard]] virtual const ImplementationInfo& info() const = 0;

  /// The outcome may cover more than the case's slice.
  /// Throws KernelFault if the code under test misbehaves, BadInput if the call is refused or the
  /// kernel does not compile, NotModelled if the emulator cannot run it, and any other CannotRun to
  /// end the gate.
  virtual Result run(const Case& test) = 0;

  /// The ways in which the outcome of the case may differ from the reference's.
  [[nodiscard]] virtual Leniencies leniencies(const Case& /*test*/) const { return {}; }

  /// What runs the cases that bring their own kernel.
  virtual Implementation& for_user_kernels() { return *this; }
};

/// Each result refers to its argument. A backend also runs users' kernels, on its device.
std::unique_ptr<Implementation> implementation_of(const Backend& backend);
std::unique_ptr<Implementation> implementation_of(Port& port);

}  // namespace samebits
