// Threads that wait without a barrier: for copies, for mbarriers, and for other blocks.
#include <numeric>

#include "harness/core/launch_report.hpp"
#include "suites/tests/emulator/ptx_runner.hpp"
#include "suites/tests/support.hpp"

namespace samebits::emulator {
namespace {

constexpr std::uint32_t unwritten = 0x7B7B7B7B;

/// Runs `test` on 4,096 words that start out as zeros, and gives the first `count` of them.
Words run_on_zeros(const std::string& body, const LaunchConfig& config, std::size_t count) {
  GlobalMemory memory;
  Module module(Ptx::parse(module_with(body, ".shared .align 16 .b8 tile[1024];")), memory);
  const std::uint64_t out = memory.allocate(16384);
  std::ranges::fill(memory.at(out, 16384), std::byte{0});
  module.launch("test", config, pointer_argument(out));
  return words_at(memory, out, count);
}

/// One thread runs `code` with the words 1, 2, 3, 4 at [%rd0]. Gives the first words of `tile`.
Words tile_after(const std::string& code) {
  return run_on_zeros("st.global.v4.u32 [%rd0], {1, 2, 3, 4};" + code + R"(
      ld.shared.v4.u32 {%r1, %r2, %r3, %r4}, [tile];
      st.global.v4.u32 [%rd0+16], {%r1, %r2, %r3, %r4};
      st.global.v4.u32 [%rd0], {%r1, %r2, %r3, %r4};)",
                      {}, 4);
}

TEST_CASE("A copy lands when its group is waited for and no sooner") {
  const std::string three_copies = R"(
      cp.async.ca.shared.global [tile], [%rd0], 4; cp.async.commit_group;
      cp.async.ca.shared::cta.global.L2::128B [tile+4], [%rd0+12], 4; cp.async.commit_group;
      cp.async.ca.shared.global [tile+8], [%rd0], 8;)";
  CHECK(tile_after(three_copies) == Words(4, unwritten));
  CHECK(tile_after(three_copies + "cp.async.wait_group 2;") == Words(4, unwritten));
  CHECK(tile_after(three_copies + "cp.async.wait_group 1;") ==
        Words{1, unwritten, unwritten, unwritten});
  CHECK(tile_after(three_copies + "cp.async.wait_group 0;") == Words{1, 4, unwritten, unwritten});
  CHECK(tile_after(three_copies + "cp.async.wait_all;") == Words{1, 4, 1, 2});
}

TEST_CASE("A copy fills with zeros what it does not read") {
  const auto copied = [](const std::string& operands) {
    return tile_after(
        "setp.eq.u32 %p1, 0, 0; mov.u64 %rd2, 0;"
        "cp.async.cg.shared.global [tile], " +
        operands + "; cp.async.wait_all;");
  };
  CHECK(copied("[%rd0], 16, 9") == Words{1, 2, 3, 0});
  CHECK(copied("[%rd2], 16, 0") == Words(4, 0));
  CHECK(copied("[%rd2], 16, %p1") == Words(4, 0));
  CHECK(copied("[%rd0], 16, !%p1") == Words{1, 2, 3, 4});
  CHECK_FAILS(KernelFault, copied("[%rd0], 16, 17"), "it reads 17 bytes for a copy of 16");
  CHECK_FAILS(KernelFault, copied("[%rd0+4], 16"), "misaligned");
  CHECK_FAILS(KernelFault, copied("[%rd0+16384], 16"), "out-of-bounds");
  CHECK_FAILS(NotModelled, copied("[%rd0], 8"), "cannot copy that many bytes");
  CHECK_FAILS(NotModelled, tile_after("cp.async.bulk.commit_group;"), "TMA");
}

TEST_CASE("An mbarrier's phase completes with its last arrival and transaction") {
  const auto is_complete = [](const std::string& code) {
    return run_on_zeros("mbarrier.init.shared.b64 [tile], 3;" + code + R"(
        mbarrier.try_wait.parity.shared::cta.b64 %p1, [tile], 0;
        selp.u32 %r1, 1, 0, %p1; st.global.u32 [%rd0], %r1;)",
                        {}, 1)[0] == 1;
  };
  const std::string two = "mbarrier.arrive.noComplete.shared.b64 %rd2, [tile], 2;";
  const std::string one = "mbarrier.arrive.release.cta.shared.b64 _, [tile];";
  const std::string expecting = "mbarrier.arrive.expect_tx.shared.b64 _, [tile], 16;";
  const std::string dropping = "mbarrier.arrive_drop.shared.b64 _, [tile];";
  CHECK_FALSE(is_complete(two));
  CHECK(is_complete(two + one));
  CHECK_FALSE(is_complete(two + expecting));
  CHECK(is_complete(two + expecting + "mbarrier.complete_tx.relaxed.cta.shared.b64 [tile], 16;"));
  CHECK(is_complete(two + one + one + one));
  CHECK_FALSE(is_complete(two + dropping + one + one));
  CHECK_FAILS(KernelFault, is_complete(one + two), ".noComplete forbids");
  CHECK_FAILS(KernelFault, is_complete(two + two), "2 arrivals to an mbarrier that waits for 1");
  CHECK_FAILS(KernelFault, is_complete("mbarrier.inval.shared.b64 [tile];"),
              "not been initialised");
  CHECK(tile_after("mbarrier.init.shared.b64 [tile+16], 3;"
                   "mbarrier.arrive.noComplete.shared.b64 %rd2, [tile+16], 2;"
                   "mbarrier.pending_count.b64 %r1, %rd2; st.shared.u32 [tile], %r1;")[0] == 3);
}

TEST_CASE("A copy that an mbarrier tracks lands when the phase can complete") {
  const std::string copy =
      "mbarrier.init.shared.b64 [tile+16], 1; cp.async.ca.shared.global [tile], [%rd0], 4;";
  const std::string test = "mbarrier.test_wait.parity.shared.b64 %p1, [tile+16], 0;";
  const std::string track = "cp.async.mbarrier.arrive.shared.b64 [tile+16];";
  const std::string arrive = "mbarrier.arrive.shared.b64 _, [tile+16];";
  CHECK(tile_after(copy + track + test)[0] == unwritten);
  CHECK(tile_after(copy + track + arrive)[0] == unwritten);
  CHECK(tile_after(copy + track + arrive + test)[0] == 1);
  CHECK(tile_after(copy + "cp.async.mbarrier.arrive.noinc.shared.b64 [tile+16];" + test)[0] == 1);
}

TEST_CASE("Lanes wait on an mbarrier for others of their warp and block") {
  const std::string body = R"(
      setp.eq.u32 %p1, %r0, 0; @%p1 mbarrier.init.shared.b64 [tile], 64; bar.sync 0;
      setp.ne.u32 %p1, %r0, 5; @%p1 bra others; bra late;
      others: mbarrier.arrive.shared.b64 %rd2, [tile];
      spin: mbarrier.test_wait.shared.b64 %p2, [tile], %rd2; @!%p2 bra spin;
      ld.shared.u32 %r1, [tile+8]; st.global.u32 [%rd1], %r1; ret;
      late: st.shared.u32 [tile+8], 7; st.global.u32 [%rd1], 7; mbarrier.arrive.shared.b64 _, [tile];)";
  for (std::uint8_t seed = 0; seed < 4; ++seed)
    CHECK(run_on_zeros(body, {.block = {64}, .schedule = Schedule{seed}}, 64) == Words(64, 7));
}

const std::string first_warp = "setp.ge.u32 %p1, %r0, 32; @%p1 exit;";

/// Each block waits until the word of the block `distance` away is set, and sets its own to one
/// more.
std::string chain(int distance) {
  return formatted(R"(
      mov.u32 %r2, %ctaid.x; mad.wide.u32 %rd2, %r2, 4, %rd0; mov.u32 %r1, 0;
      add.s32 %r3, %r2, {}; setp.ge.u32 %p1, %r3, %nctaid.x; @%p1 bra set;
      spin: ld.volatile.global.u32 %r1, [%rd2+{}]; setp.eq.u32 %p1, %r1, 0; @%p1 bra spin;
      set: add.u32 %r1, %r1, 1; st.volatile.global.u32 [%rd2], %r1;)",
                   distance, 4 * distance);
}

TEST_CASE("Blocks that wait for other blocks make progress in every order", "[slow]") {
  Words ascending(400);
  std::iota(ascending.begin(), ascending.end(), 1);
  for (std::uint8_t seed = 0; seed < 4; ++seed) {
    CAPTURE(seed);
    // More blocks of this size than any GPU has room for.
    CHECK(run_on_zeros(first_warp + chain(-1),
                       {.grid = {400}, .block = {1024}, .schedule = Schedule{seed}},
                       400) == ascending);
    CHECK(run_on_zeros(chain(1), {.grid = {20}, .schedule = Schedule{seed}}, 1) == Words{20});
  }
}

TEST_CASE("Blocks that can never go on are a deadlock") {
  for (std::uint8_t seed = 0; seed < 3; ++seed) {
    CHECK_FAILS(KernelFault, run_on_zeros(chain(0), {.grid = {5}, .schedule = Schedule{seed}}, 1),
                "block 0, thread 0, PTX line 13 (ld.volatile.global.u32): deadlock: it waits for "
                "memory that no thread will change");
  }

  CHECK_FAILS(KernelFault, run_on_zeros(first_warp + chain(1), {{390}, {1024}}, 1),
              "the last 6 blocks can never start");
  CHECK_FAILS(KernelFault,
              run_on_zeros(R"(
      spin: ld.acquire.gpu.u32 %r1, [%rd0]; add.u32 %r2, %r2, 1; setp.eq.u32 %p1, %r1, 0;
      @%p1 bra spin;)",
                           {.step_limit = 10'000}, 1),
              "while it waited for memory that did not change");
}

TEST_CASE("A loop that only rereads a volatile word is no deadlock") {
  CHECK(run_on_zeros(R"(mov.u32 %r2, 0;
      again: ld.volatile.global.u32 %r1, [%rd0+4]; add.u32 %r2, %r2, 1;
      setp.lt.u32 %p1, %r2, 3000; @%p1 bra again; st.global.u32 [%rd0], %r2;)",
                     {.grid = {2}}, 1) == Words{3000});
}

TEST_CASE("Only a cooperative launch has a workspace") {
  const std::string body = R"(
      mov.u32 %r1, %envreg1; mov.u32 %r2, %envreg2; mov.b64 %rd2, {%r2, %r1};
      setp.eq.u64 %p1, %rd2, 0; @%p1 trap;
      atom.add.u32 %r1, [%rd2+4], 1; red.global.max.u32 [%rd0], %r1;)";
  CHECK(run_on_zeros(body, {.grid = {9}, .is_cooperative = true}, 1) == Words{8});
  CHECK_FAILS(KernelFault, run_on_zeros(body, {}, 1), "unless the launch is cooperative");
  CHECK_FAILS(KernelFault, run_on_zeros(body, {{385}, {1024}, 0, true}, 1), "no GPU has room");
}

TEST_CASE("A report says which statements some thread executed") {
  LaunchReport report;
  run_on_zeros(R"(
      mov.u32 %r2, %ctaid.x; setp.eq.u32 %p1, %r2, 7; setp.eq.u32 %p2, %r2, 8;
      @%p1 mov.u32 %r1, 1; @%p2 mov.u32 %r1, 2; @%p2 barrier.sync 0; nanosleep.u32 1;
      bra end; mov.u32 %r1, 3; end:)",
               {.grid = {8}, .report = &report}, 1);
  CHECK(report.executed == std::vector<bool>{true, true, true, true, true, true, true, false, false,
                                             true, true, false, true});
}

}  // namespace
}  // namespace samebits::emulator
