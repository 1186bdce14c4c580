// Reads a pickle as data. A class or a function is only a name here, and a call is only a record
// that it was asked for: nothing is imported, and nothing runs.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "harness/core/shape.hpp"
#include "harness/files/tensors/region.hpp"

namespace samebits {

struct PickleValue {
  enum class Kind {
    none,
    boolean,
    integer,
    long_integer,  ///< of more than 8 bytes
    real,
    text,
    bytes,
    sequence,
    set,
    dictionary,
    global,
    call,
    persistent,  ///< an id that stands for an object outside the pickle
  };

  Kind kind = Kind::none;
  std::int64_t integer = 0;  ///< an integer's low 64 bits, or the bits of a real
  std::string text;          ///< the start of a text, or a global's "module.name"

  /// In the file: an integer's whole instruction, or the contents of a long integer, text or bytes.
  Window place;

  const PickleValue* callee = nullptr;
  const PickleValue* arguments = nullptr;  ///< of a call; or the id of a persistent value
  const PickleValue* state = nullptr;
  std::vector<const PickleValue*> items;    ///< in a sequence, or appended to a call's result
  std::vector<const PickleValue*> entries;  ///< keys and values in turn
};

class Pickle {
 public:
  static constexpr std::size_t max_values = 20'000'000;

  /// Reads the pickle that starts at byte `start`. Long texts and bytes stay in the file. Throws
  /// BadInput.
  Pickle(const Region& file, std::uint64_t start);
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;

  [[nodiscard]] const PickleValue& root() const { return *root_; }
  [[nodiscard]] const std::deque<PickleValue>& values() const { return values_; }
  [[nodiscard]] std::uint64_t end() const { return end_; }
  [[nodiscard]] std::uint64_t size() const { return end_ - start_; }

  /// Calls whose results were thrown away. A class with a state setter passes its state to one.
  [[nodiscard]] const std::vector<const PickleValue*>& discarded_calls() const {
    return discarded_calls_;
  }

  /// The FRAME instructions, whose lengths an edit would make wrong.
  [[nodiscard]] const std::vector<Window>& frames() const { return frames_; }

 private:
  friend class PickleMachine;

  std::deque<PickleValue> values_;
  const PickleValue* root_ = nullptr;
  std::vector<const PickleValue*> discarded_calls_;
  std::uint64_t start_;
  std::uint64_t end_ = 0;
  std::vector<Window> frames_;
};

}  // namespace samebits
