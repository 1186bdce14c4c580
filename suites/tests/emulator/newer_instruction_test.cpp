// The narrow formats, and the rarer instructions of recent GPUs. The expected values are worked out
// from the PTX ISA.
#include <map>

#include "harness/emulator/isa/floats.hpp"
#include "suites/tests/emulator/ptx_runner.hpp"
#include "suites/tests/support.hpp"

namespace samebits::emulator {
namespace {

/// Each leaves its result in %r1.
void check_on_sm_100(std::initializer_list<std::pair<std::string, std::uint32_t>> examples) {
  for (const auto& example : examples) {
    CAPTURE(example.first);
    std::string text = module_with(example.first + "st.global.u32 [%rd1], %r1;");
    GlobalMemory memory;
    Module module(Ptx::parse(text.replace(text.find("sm_90"), 5, "sm_100a")), memory);
    CHECK(run_test(module, memory) == Words{example.second});
  }
}

TEST_CASE("Conversions to narrow floats saturate and put their first source on top") {
  check_on_sm_100({
      {"cvt.rn.satfinite.e4m3x2.f32 %r1, 1.0, -448.0;", 0x38FE},
      {"cvt.rn.satfinite.e4m3x2.f32 %r1, 0f7F800000, 0fFFC00000;", 0x7E7F},
      {"cvt.rn.satfinite.e5m2x2.f32 %r1, 1e9, 0f80000001;", 0x7B80},
      {"cvt.rn.relu.satfinite.e5m2x2.f16x2 %r1, 0xBC007E00;", 0x007F},
      {"cvt.rn.f16x2.e4m3x2 %r1, 0x01FF;", 0x18007FFF},
      {"cvt.rn.f16x2.e5m2x2 %r1, 0xFC7D;", 0xFC007FFF},
      {"cvt.rn.relu.f16x2.e4m3x2 %r1, 0xB87E;", 0x00005F00},
      {"cvt.rn.satfinite.e2m1x2.f32 %r1, -5.0, 0f7FC00000;", 0xE7},
      {"cvt.rn.satfinite.e3m2x2.f32 %r1, 28.0, -0.0625;", 0x1F21},
      {"cvt.rn.f16x2.e2m3x2 %r1, 0x1F21;", 0x4780B000},
      {"cvt.rp.ue8m0x2.f32 %r1, -1.5, 0f7F000001;", 0x80FF},
      {"cvt.rp.satfinite.ue8m0x2.bf16x2 %r1, 0x7F800040;", 0xFE00},
      {"cvt.rn.bf16x2.ue8m0x2 %r1, 0x00FF;", 0x00407FFF},
      {"cvt.rna.tf32.f32 %r1, 0f3F801000;", 0x3F802000},
      {"cvt.rn.tf32.f32 %r1, 0f3F801000;", 0x3F800000},
      {"cvt.rna.tf32.f32 %r1, 0fFFC01FFF;", 0xFFC00000},
      {"cvt.rna.satfinite.tf32.f32 %r1, 0f7F7FFFFF;", 0x7F7FE000},
      {"cvt.rz.relu.tf32.f32 %r1, -1.0;", 0},
      {"cvt.rn.satfinite.f16x2.f32 %r1, 1e9, 0fFF800000;", 0x7BFFFBFF},
      {"cvt.rn.bf16.f16 %r1, 0x3C0C;", 0x3F82},
      {"cvt.f16.bf16 %r1, 0x4780;", 0x7C00},
      {"cvt.rni.sat.s8.f32 %r1, -300.0;", 0xFFFFFF80},
      {"cvt.rzi.s8.bf16 %r1, 0xC380;", 0xFFFFFF80},
      {"cvt.rzi.u8.bf16 %r1, 0x4030;", 2},
      {"cvt.pack.sat.u8.s32.b32 %r1, 300, -1, 0xABCD1234;", 0x1234FF00},
      {"cvt.pack.sat.s4.s32.b32 %r1, -9, 3, 1;", 0x183},
      {"cvt.pack.sat.s16.s32 %r1, -40000, -2;", 0x8000FFFE},
  });
}

TEST_CASE("Every narrow float converts back to itself and each tie goes to the even one") {
  const std::map<std::string, std::uint64_t> largest{
      {"e4m3", 0x7E}, {"e5m2", 0x7B}, {"e2m3", 0x1F}, {"e3m2", 0x1F}, {"e2m1", 7}};
  for (const auto& [name, last] : largest) {
    const Scalar widen = instruction_set().find("cvt.rn.f16x2." + name + "x2")->scalars[0];
    const Scalar narrow = instruction_set().find("cvt.rn.satfinite." + name + "x2.f32")->scalars[0];
    for (std::uint64_t low = 0; low < last; ++low) {
      const double below = f16.value(widen({low}));
      const double above = f16.value(widen({low + 1}));
      const std::uint64_t tie = f32.rounded((below + above) / 2);
      REQUIRE(narrow({0, f32.rounded(above)}) == low + 1);
      REQUIRE(narrow({0, tie - 1}) == low);
      REQUIRE(narrow({0, tie}) == low + (low % 2));
      REQUIRE(narrow({0, tie + 1}) == low + 1);
    }
  }
}

TEST_CASE("The rarer integer and float instructions follow the PTX ISA") {
  check_on_sm_100({
      {"szext.wrap.s32 %r1, 0x80, 8;", 0xFFFFFF80},
      {"szext.clamp.u32 %r1, -1, 40;", 0xFFFFFFFF},
      {"fns.b32 %r1, 0xAAAAAAAA, 2, -1;", 1},
      {"fns.b32 %r1, 0xAAAAAAAA, 3, 2;", 5},
      {"fns.b32 %r1, 0xAAAAAAAA, 2, 0;", 0xFFFFFFFF},
      {"dp2a.hi.s32.u32 %r1, 0xFFFF0002, 0x03FF0000, 1;", 508},
      {"vabsdiff4.u32.u32.u32 %r1, 0x01FF0005, 0x02000001, 9;", 0x01FF0004},
      {"vabsdiff2.u32.u32.u32.add %r1, 0x0001FFFF, 0x00030000, 1;", 0x10002},
      {"vshr.u32.u32.u32.clamp.add %r1, 0x80000000, 4, 1;", 0x08000001},
      {"vshr.u32.u32.u32.clamp.add %r1, -1, 33, 7;", 7},
      {"vshr.s32.s32.u32.clamp %r1, 0x80000000, -1;", 0xFFFFFFFF},
      {"vshl.u32.u32.u32.clamp %r1, 1, 32;", 0},
      {"vshl.u32.u32.u32.wrap.add %r1, 3, 33, 1;", 7},
      {"vadd.u32.u32.u32.add %r1, -1, 2, 3;", 4},
      {"vabsdiff.s32.s32.s32 %r1, 0x80000000, 1;", 0x80000001},
      {"vmin.u32.u32.u32 %r1, -1, 2;", 2},
      {"add.s16x2 %r1, 0x0001FFFF, 0x00010001;", 0x20000},
      {"min.u16x2 %r1, 0x8000FFFF, 0x7FFF0001;", 0x7FFF0001},
      {"max.s16x2.relu %r1, 0xFFFE0003, 0xFFFF8000;", 3},
      {"min.relu.s32 %r1, -4, 9;", 0},
      {"prmt.b32.f4e %r1, 0x33221100, 0x77665544, 3;", 0x66554433},
      {"prmt.b32.b4e %r1, 0x33221100, 0x77665544, 1;", 0x66770011},
      {"prmt.b32.ecl %r1, 0x33221100, 0, 2;", 0x33222222},
      {"prmt.b32.rc16 %r1, 0x33221100, 0, 3;", 0x33223322},
      {"slct.b32.f32 %r1, 1, 2, 0f80000000;", 1},
      {"slct.b32.f32 %r1, 1, 2, 0f7FC00000;", 2},
      {"set.lo.f32.u32 %r1, 1, -1;", 0x3F800000},
      {"max.xorsign.abs.f32 %r1, 1.0, -2.0;", 0xC0000000},
      {"min.NaN.xorsign.abs.f16 %r1, 0x3C00, 0xFE00;", 0x7FFF},
      {"max.abs.f32 %r1, 1.0, 0f7FC00000, -2.0;", 0x40000000},
      {"fma.rn.f32.bf16 %r1, 0x3F81, 0x3F81, -1.0;", 0x3C808000},
      {"fma.rn.f32x2 %rd2, 0x4000000000000000, 0x4040000000000000, 0x3F80000000000000;"
       "mov.b64 {_, %r1}, %rd2;",
       0x40E00000},
      {"redux.sync.max.abs.f32 %r1, -2.0, 1;", 0x40000000},
  });
}

/// Each verdict was read from the machine code of ptxas 13.0.
TEST_CASE("Pairs of f32 are fused as the machine code for each target has it") {
  // With x = 1 + 2^-12, x * x - (1 + 2^-11) is 2^-24 if it is fused, and otherwise 0.
  const auto is_fused = [](const std::string& code, const char* target, const char* options = "") {
    std::string text = module_with(R"(
        st.shared.v2.f32 [scratch], {0f3F800800, 0f3F800800}; ld.shared.b64 %rd2, [scratch];
        st.shared.v2.f32 [scratch+8], {0f3F801000, 0f3F801000}; ld.shared.b64 %rd3, [scratch+8];
        ld.shared.f32 %f2, [scratch]; ld.shared.f32 %f3, [scratch+8];)" +
                                   code + "st.global.u32 [%rd1], %r1;");
    GlobalMemory memory;
    Module module(Ptx::parse(text.replace(text.find("sm_90"), 5, target) + options), memory);
    const std::uint32_t result = run_test(module, memory)[0];
    REQUIRE((result == 0 || result == 0x33800000));
    return result != 0;
  };
  const std::string both = R"(mul.rn.f32x2 %rd4, %rd2, %rd2; sub.rn.f32x2 %rd5, %rd4, %rd3;
      st.shared.b64 [scratch], %rd5; ld.shared.u32 %r1, [scratch+4];)";
  const std::string product_alone =
      "mul.f32x2 %rd4, %rd2, %rd2; mov.b64 {%r2, %r3}, %rd4; sub.f32 %r1, %r3, %f3;";
  const std::string sum_alone = R"(mul.f32 %f1, %f2, %f2; mov.b64 %rd4, {%f1, %f3};
      sub.f32x2 %rd5, %rd4, %rd3; mov.b64 {%r1, %r2}, %rd5;)";
  const char* const forbidden = "\n// ptxas: --fmad=false";
  for (const char* target : {"sm_100a", "sm_120"}) {
    CHECK(is_fused(both, target));
    CHECK(is_fused(both, target, forbidden));
    CHECK_FALSE(is_fused(both, target, "\n// ptxas: -O0"));
  }
  for (const std::string& mixed : {product_alone, sum_alone}) {
    CHECK(is_fused(mixed, "sm_120"));
    CHECK_FALSE(is_fused(mixed, "sm_120", forbidden));
    CHECK_FALSE(is_fused(mixed, "sm_100a"));
  }
}

TEST_CASE("A kernel may declare a million registers") {
  CHECK(results(".reg .b32 %many<1000000>; mov.u32 %many999999, 7; mov.u32 %r1, %many999999;", 1) ==
        Words{7});
  CHECK_FAILS(NotModelled, run_body(".reg .b32 %many<2000000>;"), "at most 1,048,576 registers");
  std::string functions;
  for (int i = 0; i < 34; ++i)
    functions += formatted(".func f{}() {{ .reg .b32 %r<1000000>; }}", i);
  CHECK_FAILS(CannotRun, Ptx::parse(functions), "a module may declare at most");
}

TEST_CASE("A block's cluster is the block alone") {
  const std::string test = "isspacep.shared::cluster %p1, %rd2; selp.u32 %r1, 1, 0, %p1;";
  CHECK(results("cvta.shared.u64 %rd2, scratch;" + test, 1) == Words{1});
  CHECK(results("mov.u64 %rd2, %rd1;" + test, 1) == Words{0});
}

TEST_CASE("One lane is elected") {
  CHECK(results("elect.sync _|%p1, -1; selp.u32 %r1, 1, 0, %p1;", 3) == Words{1, 0, 0});
}

TEST_CASE("Accesses may be wide or carry a cache policy and atomics may be vectors") {
  check_on_sm_100({
      {"createpolicy.fractional.L2::evict_last.b64 %rd2, 1.0; griddepcontrol.wait;"
       "st.global.L2::cache_hint.u32 [%rd1], 4, %rd2; red.global.add.L2::cache_hint.u32 [%rd1], 1, "
       "%rd2; ld.global.L1::evict_last.L2::cache_hint.b32 {%r1}, [%rd1], %rd2;",
       5},
      {".reg .b128 %q; mov.b128 %q, {1, 2}; st.shared.b128 [scratch+16], %q; mov.b128 %q, {0, 0};"
       "ld.shared.b128 %q, [scratch+16]; mov.b128 {%rd2, %rd3}, %q; ld.shared.u32 %r1, "
       "[scratch+24];"
       "cvt.u32.u64 %r2, %rd3; mad.lo.u32 %r1, %r1, 10, %r2;",
       22},
      {"st.shared.v2.f32 [scratch], {1.0, 2.0}; mov.f32 %f1, 4.0; mov.f32 %f2, 8.0;"
       "atom.shared.add.v2.f32 {%f2, %f1}, [scratch], {%f1, %f2};"
       "ld.shared.f32 %f2, [scratch+4]; sub.rn.f32 %r1, %f2, %f1;",
       0x41000000},
  });
  CHECK_FAILS(KernelFault, run_body("red.shared.add.v2.f32 [scratch+4], {%f1, %f2};"),
              "misaligned");
}

}  // namespace
}  // namespace samebits::emulator
