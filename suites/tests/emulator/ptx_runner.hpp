// Runs a few lines of PTX as the body of a kernel.
#pragma once

#include <string>
#include <vector>

#include "harness/core/format.hpp"
#include "harness/emulator/emulator.hpp"

namespace samebits::emulator {

using Words = std::vector<std::uint32_t>;

/// A module with the kernel `test`. The body starts on line 10 with its thread's number in %r0 and
/// the address of that thread's output word in %rd1.
inline std::string module_with(std::string_view body, std::string_view declarations = "") {
  return formatted(R"(.version 9.0
      .target sm_90
      .address_size 64 {}
      .visible .entry test(.param .u64 out) {{
      .reg .pred %p<4>; .reg .b16 %h<4>; .reg .b32 %r<8>; .reg .b64 %rd<8>; .reg .f32 %f<4>;
      .shared .align 4 .b8 scratch[256];
      ld.param.u64 %rd0, [out];
      mov.u32 %r0, %tid.x;
      mad.wide.u32 %rd1, %r0, 4, %rd0;
      {}
      ret; }})",
                   declarations, body);
}

inline std::vector<Bytes> pointer_argument(std::uint64_t address) {
  std::vector<Bytes> arguments(1);
  append_bits(arguments[0], DType::u64, address);
  return arguments;
}

inline Words words_at(const GlobalMemory& memory, std::uint64_t address, std::size_t count) {
  const auto words = elements_as<std::uint32_t>(memory.at(address, 4 * count));
  return {words.begin(), words.end()};
}

/// Runs one block of `test`, and gives each thread's output word.
inline Words run_test(Module& module, GlobalMemory& memory, std::uint32_t threads = 1,
                      std::optional<Schedule> schedule = {}) {
  const std::uint64_t out = memory.allocate(4 * std::uint64_t{threads});
  module.launch("test", {.block = {threads}, .schedule = schedule, .step_limit = 10'000},
                pointer_argument(out));
  return words_at(memory, out, threads);
}

inline Words run_body(std::string_view body, std::uint32_t threads = 1,
                      std::string_view declarations = "", std::optional<Schedule> schedule = {}) {
  GlobalMemory memory;
  Module module(Ptx::parse(module_with(body, declarations)), memory);
  return run_test(module, memory, threads, schedule);
}

/// What each thread leaves in %r1.
inline Words results(const std::string& code, std::uint32_t threads) {
  return run_body(code + " st.global.u32 [%rd1], %r1;", threads);
}

}  // namespace samebits::emulator
