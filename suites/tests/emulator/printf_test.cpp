// What a kernel's printf gives.
#include "harness/core/launch_report.hpp"
#include "harness/core/text.hpp"
#include "suites/tests/emulator/ptx_runner.hpp"
#include "suites/tests/support.hpp"

namespace samebits::emulator {
namespace {

struct Printed {
  std::string text;
  std::uint32_t returned;  ///< to the first thread
};

/// Each thread calls printf, after `stores` have put the arguments in the local array `list`.
Printed print(std::string_view format, std::string_view stores, LaunchConfig config = {}) {
  const auto code_of = [](char letter) { return std::to_string(letter); };
  const std::string strings =
      formatted(".global .b8 format[] = {{{}, 0}}; .global .b8 word[] = {{97, 98, 99, 0}};",
                join(format, ", ", code_of));
  const std::string body = formatted(R"(.local .align 8 .b8 list[48]; {}
      .param .b64 a; .param .b64 b; .param .b32 result;
      cvta.global.u64 %rd2, format; st.param.b64 [a], %rd2;
      cvta.local.u64 %rd2, list; st.param.b64 [b], %rd2;
      call.uni (result), vprintf, (a, b);
      ld.param.b32 %r1, [result]; st.global.u32 [%rd1], %r1;)",
                                     stores);
  GlobalMemory memory;
  LaunchReport report;
  config.report = &report;
  const std::uint64_t out = memory.allocate(4 * config.block.count());
  Module(Ptx::parse(module_with(body, strings)), memory)
      .launch("test", config, pointer_argument(out));
  return {report.printed, words_at(memory, out, 1)[0]};
}

TEST_CASE("printf reads each argument at its natural alignment") {
  const Printed printed = print("%d %5.2f|%-4s|%hhx %llu%c 100%% %y\n", R"(
      st.local.u32 [list], -7; st.local.f64 [list+8], 2.5;
      cvta.global.u64 %rd2, word; st.local.u64 [list+16], %rd2;
      st.local.u32 [list+24], 0x1FF; st.local.u64 [list+32], 0x100000000; st.local.u32 [list+40], 33;)");
  CHECK(printed.text == "-7  2.50|abc |ff 4294967296! 100% %y\n");
  CHECK(printed.returned == 6);
  CHECK(print("%*d|%.2s|%s", R"(st.local.u32 [list], 3; st.local.u32 [list+4], 5;
      cvta.global.u64 %rd2, word; st.local.u64 [list+8], %rd2; st.local.u64 [list+16], 0;)",
              {})
            .text == "  5|ab|(null)");
}

TEST_CASE("printf's text follows the order of the blocks and the threads") {
  const std::string_view place = "st.local.u32 [list], %ctaid.x; st.local.u32 [list+4], %r0;";
  CHECK(print("%u.%u ", place, {.grid = {3}, .block = {2}}).text == "0.0 0.1 1.0 1.1 2.0 2.1 ");
}

TEST_CASE("printf checks what it reads and says where it cuts its text off") {
  CHECK_FAILS(KernelFault, print("%s", "st.local.u64 [list], 8;"),
              "printf reads 1 byte out of bounds");
  CHECK_FAILS(NotModelled, print("%99999999999999999999d", ""), "at most 4,096");
  const std::string text = print("%4096d", "", {.block = {300}}).text;
  CHECK(text.substr(1 << 20) ==
        "\n[cut off: the emulator keeps 1,048,576 bytes of what a kernel prints]\n");
}

}  // namespace
}  // namespace samebits::emulator
