// Saved generator states. docs/reference/generator-state.md gives the layouts.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "harness/core/files.hpp"
#include "harness/core/generator.hpp"
#include "harness/core/rules.hpp"

namespace samebits {

enum class StateFormat { torch_816, torch_808, torch_16, torch_8, paddle };

std::string_view name_of(StateFormat format);
Framework framework_of(StateFormat format);

/// Reads the name of a format that holds an offset. Throws BadInput for any other.
StateFormat parse_writable_state_format(std::string_view name);

/// The format that the framework itself saves.
StateFormat native_state_format(const Rules& rules);

/// The format in which to save a generator that was loaded from `loaded`: one that the same release
/// reads, and that holds an offset.
StateFormat successor_format(StateFormat loaded, const Rules& rules);

/// An audit record's digest depends on this order.
inline constexpr std::array writable_state_formats{StateFormat::torch_16, StateFormat::torch_816,
                                                   StateFormat::paddle};

struct SavedState {
  StateFormat format = StateFormat::torch_16;
  State state;
  std::int64_t device = 0;  ///< only Paddle's format holds it
};

/// Throws BadInput for a state that the format's framework would refuse to load.
std::string encode_state(const SavedState& saved);

/// Reads one state: raw, in Paddle's JSON, or printed. `source` is how messages name the bytes.
/// Throws BadInput.
SavedState decode_state(std::string_view bytes, const std::string& source);

/// There must be 816, 808, 16 or 8 bytes.
SavedState decode_raw_state(std::string_view bytes);

/// Whether the bytes are meant as Paddle's JSON, however well they are formed.
bool is_json_state(std::string_view bytes);

}  // namespace samebits
