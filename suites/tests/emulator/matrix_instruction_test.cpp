// How matrix instructions move their data, and how they are misused or refused.
#include "harness/hardware/probes/matrix_instructions.hpp"
#include "suites/tests/emulator/ptx_runner.hpp"
#include "suites/tests/support.hpp"

namespace samebits::emulator {
namespace {

/// Halfword i of the 2 KiB of `tile` holds i, and %r7 is its address. %x0 to %x7 are free.
std::string with_numbered_tile(unsigned threads, const std::string& code) {
  return formatted(R"(.shared .align 1024 .b8 tile[2048]; .reg .b32 %x<8>;
      mov.u32 %r7, tile; mov.u32 %r1, %r0;
      fill: mad.lo.u32 %r2, %r1, 2, %r7; st.shared.u16 [%r2], %r1;
      add.u32 %r1, %r1, {}; setp.lt.u32 %p0, %r1, 1024; @%p0 bra fill;
      bar.sync 0; {})",
                   threads, code);
}

Words on_tile(const std::string& code, unsigned threads = 32) {
  return results(with_numbered_tile(threads, code), threads);
}

template <class Function>
Words by_lane(Function function) {
  Words words(32);
  for (unsigned lane = 0; lane < 32; ++lane) words[lane] = function(lane / 4, lane % 4);
  return words;
}

std::uint32_t halves(unsigned low, unsigned high) { return low | (high << 16); }

TEST_CASE("ldmatrix gives each lane its part of the rows that other lanes name", "[matrix]") {
  // Lane i points at row i of a tile whose rows have 32 halves.
  const auto loaded = [](std::string_view form, std::string_view registers) {
    return on_tile(formatted(
        "mad.lo.u32 %r2, %r0, 64, %r7; ldmatrix.sync.aligned.m8n8.{}.shared.b16 {{{}}}, [%r2+16];",
        form, registers));
  };
  CHECK(loaded("x4", "%x0, %x1, %r1, %x3") == by_lane([](unsigned g, unsigned t) {
          const unsigned first = (32 * (16 + g)) + 8 + (2 * t);
          return halves(first, first + 1);
        }));
  CHECK(loaded("x2.trans", "%x0, %r1") == by_lane([](unsigned g, unsigned t) {
          const unsigned first = (32 * (8 + (2 * t))) + 8 + g;
          return halves(first, first + 32);
        }));
  // The addresses in the other lanes are never used.
  CHECK(on_tile("setp.lt.u32 %p1, %r0, 8; selp.b32 %r2, %r7, 3, %p1;"
                "ldmatrix.sync.aligned.x1.m8n8.shared.b16 {%r1}, [%r2];")[5] == halves(2, 3));
}

TEST_CASE("stmatrix and movmatrix transpose", "[matrix]") {
  const std::string numbered = "mad.lo.u32 %x0, %r0, 0x20002, 0x10000;";
  const Words transposed =
      by_lane([](unsigned g, unsigned t) { return halves((16 * t) + g, (16 * t) + 8 + g); });
  CHECK(on_tile(numbered + "movmatrix.sync.aligned.m8n8.trans.b16 %r1, %x0;") == transposed);
  CHECK(on_tile(numbered + R"(mad.lo.u32 %r2, %r0, 16, %r7;
      stmatrix.sync.aligned.m8n8.x2.trans.shared.b16 [%r2], {%r0, %x0}; bar.sync 0;
      mad.lo.u32 %r2, %r0, 4, %r7; ld.shared.u32 %r1, [%r2+128];)") == transposed);
}

TEST_CASE("Blackwell's ldmatrix and stmatrix transpose bytes", "[matrix]") {
  const std::unique_ptr<Device> device = open_emulator();
  const auto on_numbered_bytes = [&](const std::string& opcode) {
    Bytes input(MatrixProbe::input_bytes);
    for (std::size_t i = 0; i < input.size(); ++i) input[i] = static_cast<std::byte>(i);
    return LoadedMatrixProbe(*device, matrix_probes(100, {opcode}).modelled.at(0),
                             probe_header(100))
        .run(100, input);
  };
  const Bytes loaded = on_numbered_bytes("ldmatrix.*.m16n16.x1.*");
  const Bytes stored = on_numbered_bytes("stmatrix.*.m16n8.x1.*");
  // These are the layouts that CuTe gives. A probe's lanes name the rows from the last to the
  // first.
  Bytes wanted_loaded(256);
  Bytes wanted_stored(128);
  for (unsigned lane = 0; lane < 32; ++lane) {
    for (unsigned i = 0; i < 8; ++i) {
      const unsigned row = 15 - (lane % 4 * 4) - (i % 4);
      wanted_loaded[(8 * lane) + i] = static_cast<std::byte>((16 * row) + (i / 4 * 8) + (lane / 4));
    }
    for (unsigned i = 0; i < 4; ++i) {
      const unsigned row = 7 - (lane % 4 * 2) - (i % 2);
      wanted_stored[(16 * row) + (i / 2 * 8) + (lane / 4)] = static_cast<std::byte>((4 * lane) + i);
    }
  }
  CHECK((loaded == wanted_loaded));
  CHECK((stored == wanted_stored));
}

TEST_CASE("wmma's fragments are laid out as in ptxas's machine code", "[matrix]") {
  const auto loaded = [](std::string_view form, std::string_view registers) {
    return on_tile(
        formatted("wmma.load.sync.aligned.shared.{} {{{}}}, [tile], 32;", form, registers));
  };
  const auto pairs_from = [](unsigned row, unsigned column) {
    return by_lane([=](unsigned g, unsigned t) {
      const unsigned first = (32 * (row + g)) + column + (2 * t);
      return halves(first, first + 1);
    });
  };
  const std::string_view second = "%x0, %r1, %x2, %x3, %x4, %x5, %x6, %x7";
  const std::string_view sixth = "%x0, %x1, %x2, %x3, %x4, %r1, %x6, %x7";
  CHECK(loaded("a.row.m16n16k16.f16", second) == pairs_from(8, 0));
  CHECK(loaded("a.row.m16n16k16.f16", sixth) == pairs_from(8, 0));
  CHECK(loaded("b.col.m16n16k16.f16", second) == pairs_from(0, 8));
  CHECK(loaded("a.row.m32n8k16.f16", sixth) == pairs_from(24, 0));
  CHECK(loaded("b.col.m8n32k16.f16", sixth) == pairs_from(24, 0));
  CHECK(loaded("c.row.m16n16k16.f16", "%x0, %x1, %r1, %x3") == pairs_from(0, 8));
  CHECK(loaded("c.col.m8n32k16.f16", "%x0, %x1, %r1, %x3") == pairs_from(16, 0));
}

TEST_CASE("Turing lays out the integer sums of wmma.m8n32k16 in its own way", "[matrix]") {
  const std::unique_ptr<Device> device = open_emulator();
  const LoadedMatrixProbe probe(
      *device, matrix_probes(75, {"wmma.load.c.*.row.m8n32k16.s32"}).modelled.at(0),
      probe_header(75));
  Bytes input;
  while (input.size() < MatrixProbe::input_bytes)
    append_bits(input, DType::u32, input.size() / 4 % 256);
  const auto first_of_lane_5 = [&](unsigned architecture) {
    return std::to_integer<unsigned>(probe.run(architecture, input)[5 * 32]);
  };
  CHECK(first_of_lane_5(75) == (1 * 32) + 2);
  CHECK(first_of_lane_5(80) == (2 * 32) + 1);
}

TEST_CASE("A misused matrix instruction is a fault", "[matrix]") {
  const std::string load = "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r1}, ";
  CHECK_FAILS(KernelFault, on_tile(load + "[%r7+8];"), "misaligned");
  CHECK_FAILS(KernelFault, on_tile(load + "[%r7+2048];"), "out-of-bounds");
  CHECK_FAILS(KernelFault, on_tile(load + "[%r7];", 16), "lane 16 does not");
  CHECK_FAILS(KernelFault, on_tile("setp.ne.u32 %p1, %r0, 3; @%p1 " + load + "[%r7];"),
              "lane 3 does not");
  CHECK_FAILS(KernelFault, on_tile("ldmatrix.sync.aligned.m8n8.x1.b16 {%r1}, [%rd0];"),
              "not in shared memory");
  const std::string tile = "wmma.load.a.sync.aligned.row.m8n32k16.shared.bf16 {%x0, %x1}, ";
  CHECK_FAILS(KernelFault, on_tile(tile + "[tile], 20;"), "misaligned");
  CHECK_FAILS(KernelFault, on_tile(tile + "[tile], 256;"), "out-of-bounds");
  CHECK_FAILS(KernelFault, on_tile(tile + "[tile], %r0;"), "its stride is not that of the first");
}

TEST_CASE("A matrix instruction with no exact model is refused by name", "[matrix]") {
  const auto refusal = [](const std::string& code) {
    return testing::message_of<NotModelled>([&] { run_body(code, 32); });
  };
  CHECK_SAYS(refusal("mma.sp.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32;"),
             "(kernel 'test', PTX line 10): sparse matrices");
  CHECK_SAYS(refusal("mma.sync.aligned.m8n8k32.row.col.s32.s4.s4.s32;"), "4-bit");
  CHECK_SAYS(refusal("mma.sync.aligned.m16n8k32.row.col.kind::mxf8f6f4.block_scale.f32.e4m3;"),
             "block-scaled");
  CHECK_SAYS(refusal("mma.sync.aligned.m8n8k4.row.col.rz.f64.f64.f64.f64;"), "round to nearest");
  CHECK_SAYS(refusal("mma.sync.aligned.m16n8k64.row.col.f32.f16.f16.f32;"), "no exact model");
  CHECK_SAYS(refusal("mma.sync.aligned.m16n8k8.col.col.f32.f16.f16.f32;"), "no exact model");
  CHECK_SAYS(
      refusal("mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%r1}, {1, 2}, {3}, {4, 5};"),
      "an operand of 2 registers");
  CHECK_SAYS(refusal("ldmatrix.sync.aligned.m16n16.x1.trans.shared.b8 {%r1, %r2}, [scratch];"),
             "it needs sm_100");
}

/// Multiplies ones by the numbers in the tile, read as bytes, and leaves the result in %x0 to %x3.
const std::string started_product = R"(
    mov.u64 %rd2, tile; bfe.u64 %rd2, %rd2, 4, 14; or.b64 %rd2, %rd2, 0x80000;
    mov.u32 %x4, 0x01010101; wgmma.fence.sync.aligned;
    wgmma.mma_async.sync.aligned.m64n8k32.s32.u8.u8 {%x0, %x1, %x2, %x3}, {%x4, %x4, %x4, %x4}, %rd2, 0;
)";
const std::string commit_group = "wgmma.commit_group.sync.aligned;";

std::string wait_group(unsigned spared) {
  return formatted("wgmma.wait_group.sync.aligned {};", spared);
}

TEST_CASE("A wgmma's result may be copied, but not used, before its wait", "[matrix]") {
  const auto first_result = [](const std::string& code) {
    return on_tile(started_product + code, 128)[0];
  };
  const std::string use = "add.u32 %r1, %x0, 0;";
  const std::uint32_t sum = (2 * 28) + (8 * 64);  // 0 to 7, and 64 to 71
  CHECK(first_result(commit_group + wait_group(0) + use) == sum);
  CHECK(first_result(commit_group + commit_group + wait_group(1) + use) == sum);
  CHECK(first_result("mov.b32 %r1, %x0;" + commit_group + wait_group(0)) == sum);
  CHECK_FAILS(KernelFault, first_result(commit_group + use), "no wgmma.wait_group has waited");
  CHECK_FAILS(KernelFault, first_result(commit_group + wait_group(1) + use), "still in flight");
  CHECK_FAILS(KernelFault, first_result(wait_group(0) + use), "no wgmma.commit_group");
  CHECK_FAILS(KernelFault, first_result(commit_group + "mov.b32 %r1, %x0;"), "(st.global.u32)");
  CHECK_FAILS(KernelFault,
              first_result(commit_group + "bar.sync 0; st.shared.u8 [%r7+129], 9;" + wait_group(0)),
              "offset 128 of a shared allocation of 2048 bytes, which was changed");
  CHECK_FAILS(KernelFault, on_tile(started_product, 96), "all 128 threads");
}

TEST_CASE("A wgmma whose descriptor cannot be followed is refused", "[matrix]") {
  const auto product_with = [](const std::string& descriptor) {
    return on_tile("mov.u64 %rd2, tile;" + descriptor +
                       "wgmma.mma_async.sync.aligned.m64n8k32.s32.u8.u8 {%x0, %x1, %x2, %x3}, "
                       "{0, 0, 0, 0}, %rd2, 0;",
                   128);
  };
  const std::string cut = "bfe.u64 %rd2, %rd2, 4, 14;";
  CHECK_FAILS(NotModelled, product_with("shr.u64 %rd2, %rd2, 4;"), "not cut to 18 bits");
  CHECK_FAILS(NotModelled, product_with(cut + "or.b64 %rd2, %rd2, 0x4002000000000000;"),
              "base offset");
  CHECK_FAILS(NotModelled,
              product_with("mov.u64 %rd3, scratch; selp.b64 %rd2, %rd2, %rd3, %p0;" + cut),
              "which shared variable");
  CHECK_FAILS(KernelFault, product_with(cut + "add.u64 %rd2, %rd2, 124;"), "out-of-bounds");
}

}  // namespace
}  // namespace samebits::emulator
