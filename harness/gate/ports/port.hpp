// Someone else's implementation of the ops: a plug-in, a folder of results, a framework.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/gate/cases/case.hpp"

namespace samebits {

/// One call for a port to compute.
struct Request {
  std::string_view name;  ///< of the case
  const Call& call;
  Setting setting;
  State state;  ///< after any earlier calls of the case
  DType dtype;  ///< of the output
  Shape shape;
  Window window;            ///< all of the output, unless that is too large to hold
  std::uint64_t increment;  ///< by which the reference advances the offset

  [[nodiscard]] bool is_slice() const { return window.count != element_count(shape, dtype); }
  [[nodiscard]] Shape wanted_shape() const { return is_slice() ? Shape{window.count} : shape; }
};

struct Reply {
  /// If not empty, why the port does not do this call. The case then counts as skipped.
  std::string declined;

  /// Row-major, whatever the call's strides. A slice has one dimension.
  Tensor output;

  /// The generator's offset after the call, if the port reports it.
  std::optional<std::uint64_t> offset_after;

  static Reply decline(std::string reason) { return {.declined = std::move(reason)}; }
};

struct PortInfo {
  std::string kind;         ///< one word, which reports and waivers use as the backend's name
  std::string description;  ///< what runs, for people

  /// If false, `normal` and `exponential` are held to an absolute bound.
  bool has_nvidia_special_functions = true;

  /// The flags with which `samebits check` would run this port again. None if it cannot.
  std::vector<std::string> flags;
};

/// The gate makes one call at a time, on its own thread.
class Port {
 public:
  virtual ~Port() = default;

  [[nodiscard]] virtual const PortInfo& info() const = 0;

  /// Throws KernelFault to fail this case, or CannotRun to end the run.
  virtual Reply compute(const Request& request) = 0;
};

/// Why no port can be asked this case, or nothing if one can.
std::optional<std::string_view> why_not_for_ports(const Case& test);

/// The request refers to the case, which must outlive it.
Request request_for(const Case& test);

}  // namespace samebits
