// Computes one call in chunks, so that memory does not grow with the tensor.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/compute/backends/backend.hpp"
#include "harness/compute/predict/target.hpp"
#include "harness/core/files.hpp"
#include "harness/core/parallel.hpp"
#include "harness/core/sha256.hpp"

namespace samebits {

class Prediction {
 public:
  /// More would take hours. A slice of a larger tensor is fine.
  static constexpr std::uint64_t max_elements = std::uint64_t{1} << 36;

  using Sink = std::function<void(std::span<const std::byte> chunk)>;

  /// Throws BadInput if the call has no answer. `slice` is FROM:TO. The reference stands in for a
  /// backend that does not cover the call, and backend() then says so.
  Prediction(Call call, const Rules& rules, const Target& target, State state,
             const std::optional<std::string>& slice, const Backend& backend);

  [[nodiscard]] const Call& call() const { return call_; }
  [[nodiscard]] const Rules& rules() const { return rules_; }
  [[nodiscard]] const Backend& backend() const { return *backend_; }
  [[nodiscard]] const Plan& plan() const { return *plan_; }
  [[nodiscard]] const std::shared_ptr<const Plan>& shared_plan() const { return plan_; }

  /// Nothing if no GPU was named, and none is needed.
  [[nodiscard]] std::optional<std::int64_t> cap() const { return cap_; }
  [[nodiscard]] Setting setting() const {
    return {&rules_, cap_.value_or(assumed_cap), architecture_};
  }
  [[nodiscard]] State before() const { return before_; }
  [[nodiscard]] State after() const { return after_; }
  [[nodiscard]] Window window() const { return window_; }

  /// Of what is produced: a slice is one-dimensional.
  [[nodiscard]] Shape shape() const { return is_slice_ ? Shape{window_.count} : plan_->shape(); }
  [[nodiscard]] bool is_slice() const { return is_slice_; }

  [[nodiscard]] Bytes compute(Window window) const;
  void stream(const Sink& sink, const OnProgress& on_progress = {}) const;

 private:
  Call call_;
  const Rules& rules_;
  std::string_view architecture_;
  const Backend* backend_;
  std::optional<std::int64_t> cap_;
  std::shared_ptr<const Plan> plan_;
  State before_;
  State after_;
  bool is_slice_;
  Window window_;
};

/// The first and the last elements that were produced. They overlap if there are few.
struct Ends {
  static constexpr std::uint64_t max_elements = 32;

  Bytes head;
  Bytes tail;
};

/// Adds the elements to the hash, if there is one. If there is a path, writes them there,
/// atomically and in the format that its extension names.
Ends produce(const Prediction& prediction, const std::optional<Path>& path, Sha256* hash,
             const OnProgress& on_progress = {});

}  // namespace samebits
