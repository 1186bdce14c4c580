// The 16 barriers of a block, under several schedules.
#include "suites/tests/emulator/ptx_runner.hpp"
#include "suites/tests/support.hpp"

namespace samebits::emulator {
namespace {

/// Checks that thread t leaves wanted(t) in %r1. Its own word of `scratch` is at [%r7].
void check_under_schedules(const std::string& code, std::uint32_t threads,
                           std::uint32_t (*wanted)(std::uint32_t)) {
  Words words;
  for (std::uint32_t thread = 0; thread < threads; ++thread) words.push_back(wanted(thread));
  const std::string body =
      "mov.u32 %r6, scratch; mad.lo.u32 %r7, %r0, 4, %r6;" + code + "st.global.u32 [%rd1], %r1;";
  CHECK(run_body(body, threads) == words);
  for (std::uint8_t seed = 0; seed < 8; ++seed) {
    CAPTURE(seed);
    CHECK(run_body(body, threads, "", Schedule{seed}) == words);
  }
}

/// Odd and even threads write, wait in different arms of a branch, and read each other's words.
std::string exchange_in_two_arms(std::string_view barrier) {
  return formatted(R"(
      and.b32 %r2, %r0, 1; setp.eq.u32 %p1, %r2, 0; xor.b32 %r3, %r7, 132; @%p1 bra even;
      st.shared.u32 [%r7], %r0; {0} ld.shared.u32 %r1, [%r3]; bra done;
      even: st.shared.u32 [%r7], %r0; {0} ld.shared.u32 %r1, [%r3];
      done:)",
                   barrier);
}

TEST_CASE("Threads meet at an unaligned barrier in both arms of a branch") {
  const auto partner = [](std::uint32_t thread) { return thread ^ 33; };
  check_under_schedules(exchange_in_two_arms("barrier.sync 0;"), 64, partner);
  check_under_schedules(exchange_in_two_arms("barrier.cta.sync 5, 64;"), 64, partner);
  check_under_schedules(exchange_in_two_arms("@%p1 barrier.sync 0; @!%p1 barrier.sync 0;"), 64,
                        partner);
  check_under_schedules(R"(
      setp.lt.u32 %p1, %r0, 7; @%p1 bra low; barrier.red.popc.u32 %r1, 3, 1; bra done;
      low: barrier.red.popc.u32 %r1, 3, 0;
      done:)",
                        40, [](std::uint32_t) { return 33U; });
}

TEST_CASE("An aligned barrier in both arms of a branch is a fault") {
  for (const char* barrier : {"bar.sync 0;", "barrier.sync.aligned 0;"}) {
    const std::string body = formatted(
        "setp.eq.u32 %p1, %r0, 0; @%p1 bra other; {0} ret; other: {0}", std::string(barrier));
    CHECK_FAILS(KernelFault, run_body(body, 32), "deadlock");
  }
}

TEST_CASE("Each named barrier counts only its own warps") {
  // Warps 0 and 1 vote at barrier 14, and warps 2 and 3 at barrier 15, twice.
  check_under_schedules(R"(
      shr.u32 %r2, %r0, 6; add.u32 %r2, %r2, 14; setp.lt.u32 %p1, %r0, 70;
      bar.red.popc.u32 %r3, %r2, 64, %p1; bar.red.popc.u32 %r4, %r2, 64, !%p1;
      mad.lo.u32 %r1, %r3, 100, %r4;)",
                        128, [](std::uint32_t thread) { return thread < 64 ? 6400U : 658U; });
}

TEST_CASE("A producer arrives without waiting and its consumer waits for it") {
  check_under_schedules(R"(
      setp.lt.u32 %p1, %r0, 32; mov.u32 %r1, 0; mov.u32 %r2, 1; @%p1 bra consume;
      produce: st.shared.u32 [%r7], %r2; bar.arrive 1, 64; bar.sync 2, 64;
      add.u32 %r2, %r2, 1; setp.le.u32 %p2, %r2, 4; @%p2 bra produce; bra done;
      consume: bar.sync 1, 64; ld.shared.u32 %r3, [%r7+128]; bar.arrive 2, 64;
      mad.lo.u32 %r1, %r1, 10, %r3; setp.lt.u32 %p2, %r3, 4; @%p2 bra consume;
      done:)",
                        64, [](std::uint32_t thread) { return thread < 32 ? 1234U : 0U; });
}

TEST_CASE("A barrier does not wait for threads that have exited") {
  const std::string leave =
      "mov.u32 %r1, 40; st.global.u32 [%rd1], %r1;"
      "setp.ge.u32 %p1, %r0, 40; @%p1 exit;";
  const auto forty = [](std::uint32_t) { return 40U; };
  check_under_schedules(leave + "bar.red.popc.u32 %r1, 0, 1;", 96, forty);
  check_under_schedules(leave + "bar.red.popc.u32 %r1, 1, 64, 1;", 96, forty);
}

TEST_CASE("A misused barrier is a fault that names its cause") {
  const std::string by_warp = "shr.u32 %r2, %r0, 5;";
  CHECK_FAILS(KernelFault, run_body("bar.sync 1, 96;", 64),
              "thread 0, PTX line 10 (bar.sync): deadlock: it waits for threads of its block");
  CHECK_FAILS(KernelFault, run_body(by_warp + "bar.sync %r2;", 64), "will never arrive");
  CHECK_FAILS(KernelFault, run_body("barrier.sync %r0;", 2), "different barriers");
  CHECK_FAILS(KernelFault, run_body("bar.sync 16;"), "there is no barrier 16");
  CHECK_FAILS(KernelFault, run_body("bar.sync 1, 48;", 64), "a multiple of 32");
  CHECK_FAILS(KernelFault, run_body("bar.arrive 1, 64; bar.arrive 1, 64;", 64), "again");
  CHECK_FAILS(KernelFault, run_body(by_warp + "mad.lo.u32 %r3, %r2, 32, 64; bar.sync 1, %r3;", 64),
              "expects 96 threads at barrier 1, and another warp expects 64");
  CHECK_FAILS(NotModelled, run_body("bar.arrive 1;"), "wrong number of operands");
}

}  // namespace
}  // namespace samebits::emulator
