// The bits that ptxas's fusions and foldings give. suites/corpus/test_ptxas.py holds the rule
// itself to the machine code.
#include <algorithm>
#include <random>

#include "harness/core/text.hpp"
#include "suites/tests/emulator/ptx_runner.hpp"
#include "suites/tests/support.hpp"

namespace samebits::emulator {
namespace {

// a and b are 1 + 2^-12, and c is their product rounded to f32, which loses 2^-24. They depend on
// the thread, so that ptxas cannot know them. The predicate `no` is false.
constexpr std::string_view near_one = R"(.reg .b32 a, b, c, x, y, z; .reg .pred no;
    add.u32 a, %r0, 0x3F800800; xor.b32 b, %r0, 0x3F800800; add.u32 c, %r0, 0x3F801000;
    setp.ne.u32 no, %r0, 0;)";
constexpr std::uint32_t rounded_apart = 0;
constexpr std::uint32_t residue = 0x33800000;
constexpr std::uint32_t minus_residue = 0xB3800000;

std::string module_storing_z(std::string_view code) {
  return module_with(formatted("{} {} st.global.b32 [%rd1], z;", near_one, code),
                     ".const .f32 table = 0f3F800800;");
}

std::uint32_t stored_by(const std::string& ptx) {
  GlobalMemory memory;
  Module module(Ptx::parse(ptx), memory);
  return run_test(module, memory)[0];
}

std::size_t sites_of_kind(LintSite::Kind kind, const std::string& ptx) {
  return std::ranges::count(Ptx::parse(ptx)->lint_sites("test"), kind, &LintSite::kind);
}

/// What the code leaves in z. The emulator must be sure of it.
std::uint32_t sure_z(std::string_view code) {
  INFO(code);
  CHECK(sites_of_kind(LintSite::Kind::unsure_fusion, module_storing_z(code)) == 0);
  return stored_by(module_storing_z(code));
}

TEST_CASE("A product that only sums use is fused into them") {
  CHECK(sure_z("mul.f32 x, a, b; sub.f32 z, x, c;") == residue);
  CHECK(sure_z("mul.f32 x, a, b; sub.f32 z, c, x;") == minus_residue);
  CHECK(sure_z("mul.f32 x, a, b; neg.f32 y, x; add.f32 z, y, c;") == minus_residue);
  CHECK(sure_z("mul.f32 x, a, b; mov.f32 a, c; sub.f32 z, x, a;") == residue);
  CHECK(sure_z("mul.f32 a, a, b; sub.f32 z, a, c;") == residue);
  CHECK(sure_z("mul.ftz.f32 x, a, b; sub.ftz.sat.f32 z, c, x;") == 0);
  CHECK(sure_z("mul.f32 x, a, b; sub.f32 y, x, c; sub.f32 z, c, x; sub.f32 z, y, z;") ==
        0x34000000);
  CHECK(sure_z("mul.f32 x, a, b; abs.f32 y, x; sub.f32 z, x, c;") == residue);  // y is dead
}

TEST_CASE("A product stays apart if anything needs it rounded") {
  for (const char* code :
       {"mul.rn.f32 x, a, b; sub.f32 z, x, c;", "mul.f32 x, a, b; sub.rn.f32 z, x, c;",
        "mul.f32 x, a, b; mul.rn.f32 y, x, 1.0; sub.f32 z, y, c;",
        "mul.ftz.f32 x, a, b; sub.f32 z, x, c;",
        "mul.f32 x, a, b; st.global.f32 [%rd1], x; sub.f32 z, x, c;",
        "mul.f32 x, a, b; selp.f32 y, a, x, no; sub.f32 z, y, c;",
        "mul.f32 x, a, b; membar.gl; sub.f32 z, x, c;",
        "mul.f32 x, a, b; @no ret; sub.f32 z, x, c;"})
    CHECK(sure_z(code) == rounded_apart);
}

TEST_CASE("A product with a constant or a word of the constant bank is fused across blocks") {
  CHECK(sure_z("mul.f32 x, a, 0f3F800800; @no ret; sub.f32 z, x, c;") == residue);
  CHECK(sure_z("mul.f32 x, 1.000244140625, a; membar.gl; sub.f32 z, c, x;") == minus_residue);
  CHECK(sure_z("ld.const.f32 y, [table]; mul.f32 x, y, a; @no ret; sub.f32 z, x, c;") == residue);
}

TEST_CASE("Of two products, a sum takes the one with fewer uses, or else the first") {
  const std::string both = "mul.f32 x, a, a; mul.f32 y, b, b;";
  CHECK(sure_z(both + "sub.f32 z, x, y;") == residue);
  CHECK(sure_z(both + "sub.f32 z, y, x;") == residue);
  CHECK(sure_z(both + "sub.f32 z, x, y; add.f32 c, x, c; st.global.f32 [%rd1], c;") ==
        minus_residue);
  // Once x is an addend, it is computed anyway, and no sum absorbs it.
  CHECK(sure_z(both + "sub.f32 z, x, c; add.f32 c, x, y; st.global.f32 [%rd1], c;") ==
        rounded_apart);
}

TEST_CASE("Doubles and 16-bit floats are fused too") {
  CHECK(sure_z(R"(cvt.u64.u32 %rd2, %r0; add.u64 %rd3, %rd2, 0x3FF0000002000000;
      mul.f64 %rd4, %rd3, %rd3; sub.f64 %rd5, %rd4, 0d3FF0000004000000; mov.b64 {y, z}, %rd5;)") ==
        0x3C900000);
  const auto square_minus = [](const char* type, std::uint32_t root, std::uint32_t square) {
    return formatted("add.u32 a, %r0, {}; add.u32 c, %r0, {}; mul.{} x, a, a; sub.{} z, x, c;",
                     root, square, type, type);
  };
  CHECK(sure_z(square_minus("f16x2", 0x3C103C10, 0x3C203C20)) == 0x0C000C00);
  CHECK(sure_z(square_minus("bf16x2", 0x3F883F88, 0x3F903F90)) == 0x3B803B80);
  CHECK(sure_z(R"(cvt.u16.u32 %h0, %r0; add.u16 %h1, %h0, 0x3C10; add.u16 %h2, %h0, 0x3C20;
      mul.f16 %h3, %h1, %h1; sub.f16 %h3, %h2, %h3; cvt.u32.u16 z, %h3;)") == 0x8C00);
  // Among pairs, the first sum fuses x before the second makes it an addend.
  CHECK(sure_z(square_minus("f16x2", 0x3C103C10, 0x3C203C20) +
               "mul.f16x2 y, b, b; add.f16x2 c, x, y; st.global.b32 [%rd1], c;") == 0x0C000C00);
}

TEST_CASE("An approximate function of a constant is correctly rounded") {
  CHECK(sure_z("add.u32 x, %r0, 0x42040000; rcp.approx.ftz.f32 z, x;") == 0x3CF83E0F);
  CHECK(sure_z("mov.f32 x, 33.0; rcp.approx.ftz.f32 z, x;") == 0x3CF83E10);
  CHECK(sure_z("mov.u32 x, 33; cvt.rn.f32.u32 y, x; rcp.approx.f32 z, y;") == 0x3CF83E10);
  CHECK(sure_z("add.u32 x, %r0, 0x3F800000; div.full.f32 z, x, 33.0;") == 0x3CF83E10);
  CHECK(sure_z("lg2.approx.f32 z, -1.0;") == 0x7FFFFFFF);
}

TEST_CASE("A reciprocal merges with a reciprocal or a power before it") {
  const auto unoptimized = [](const std::string& code) {
    return stored_by(module_storing_z(code) + "\n// ptxas: -O0");
  };
  std::size_t reciprocals_changed = 0;
  std::size_t powers_changed = 0;
  for (std::uint32_t bits = 0x42040000; bits < 0x42100000; bits += 0x9E37) {
    const std::string argument = formatted("add.u32 x, %r0, {};", bits);
    const std::string twice = argument + "rcp.approx.ftz.f32 x, x; rcp.approx.ftz.f32 z, x;";
    const std::string of_power = argument + "ex2.approx.ftz.f32 x, x; rcp.approx.ftz.f32 z, x;";
    CHECK(sure_z(twice) == bits);
    CHECK(sure_z(of_power) == sure_z(argument + "neg.f32 y, x; ex2.approx.ftz.f32 z, y;"));
    reciprocals_changed += unoptimized(twice) != bits ? 1 : 0;
    powers_changed += unoptimized(of_power) != sure_z(of_power) ? 1 : 0;
  }
  CHECK(reciprocals_changed > 0);
  CHECK(powers_changed > 0);
}

TEST_CASE("The product in an approximate division is fused") {
  // 33 times 1/33 rounds to 1, and is 1 + 2^-25.
  CHECK(sure_z("add.u32 x, %r0, 0x42040000; div.full.f32 y, x, 33.0; sub.f32 z, y, 1.0;") ==
        0x33000000);
  CHECK(sure_z("add.u32 x, %r0, 0x42040000; div.full.f32 y, x, 33.0; sub.rn.f32 z, y, 1.0;") == 0);
}

TEST_CASE("ptxas's options follow from nvcc's") {
  const auto under = [](const std::vector<std::string>& flags) {
    const auto run = [&](const char* code) {
      return stored_by(with_ptxas_options(module_storing_z(code), flags));
    };
    return Words{run("mul.f32 x, a, b; sub.f32 z, x, c;"), run("rcp.approx.ftz.f32 z, 33.0;")};
  };
  const Words optimized{residue, 0x3CF83E10};
  const Words unfused{rounded_apart, 0x3CF83E10};
  const Words as_written{rounded_apart, 0x3CF83E0F};
  CHECK(under({"-O0", "--use_fast_math", "-Xptxas", "-O1"}) == optimized);
  CHECK(under({"-fmad=false", "--fmad", "true"}) == optimized);
  CHECK(under({"--fmad", "false", "--use_fast_math"}) == unfused);
  CHECK(under({"-Xptxas", "-fmad=false", "-fmad=true"}) == unfused);
  CHECK(under({"-Xptxas=-v,-O0"}) == as_written);
  CHECK(under({"-Ofc", "max"}) == as_written);
}

TEST_CASE("What hangs on ptxas's treatment of a loop is unsure") {
  const auto unsure_in_loop = [](const char* before, const char* inside, const char* after) {
    const std::string loop = formatted(
        "{} mov.u32 %r2, 0; L: {} st.volatile.global.b32 [%rd1], c; add.u32 %r2, %r2, 1;"
        "setp.lt.u32 %p0, %r2, 2; @%p0 bra L; {}",
        before, inside, after);
    return sites_of_kind(LintSite::Kind::unsure_fusion, module_storing_z(loop));
  };
  CHECK(unsure_in_loop("", "mul.f32 x, a, c; sub.f32 c, x, b;", "mov.f32 z, c;") == 0);
  CHECK(unsure_in_loop("mul.f32 x, a, b;", "sub.f32 c, x, c;", "mov.f32 z, c;") == 1);
  CHECK(unsure_in_loop("mul.f32 x, a, b;", ".pragma \"nounroll\"; sub.f32 z, x, a;", "") == 1);
  CHECK(unsure_in_loop("", "mul.f32 x, c, 33.0;", "sub.f32 z, x, a;") == 1);
  CHECK(unsure_in_loop("", "mul.f32 x, c, b; sub.f32 c, x, a; abs.f32 z, x;", "") == 1);
  CHECK(unsure_in_loop("", "cvt.rn.f32.u32 x, %r2; rcp.approx.ftz.f32 z, x;", "") == 1);
}

TEST_CASE("A shuffle between a product and its sum is unsure before sm_90") {
  std::string ptx =
      module_storing_z("mul.f32 x, a, b; shfl.sync.idx.b32 c, c, 0, 31, 1; sub.f32 z, x, c;");
  CHECK(sites_of_kind(LintSite::Kind::unsure_fusion, ptx) == 0);
  ptx.replace(ptx.find("sm_90"), 5, "sm_80");
  CHECK(sites_of_kind(LintSite::Kind::unsure_fusion, ptx) == 1);
  CHECK(stored_by(ptx) == residue);
}

/// The pattern, with each # replaced by the number of its copy.
std::string numbered_copies(std::string_view pattern, std::size_t count) {
  std::string text;
  for (std::size_t i = 0; i < count; ++i) {
    for (const char letter : pattern)
      text += letter == '#' ? std::to_string(i) : std::string{letter};
  }
  return text;
}

TEST_CASE("Long kernels of the usual shapes fit the linear budget", "[slow]") {
  constexpr std::size_t copies = 4000;
  const std::string sum = "mul.f32 t#, a, z; sub.f32 z, t#, c;";
  for (const std::string& code :
       {numbered_copies(sum + "@no bra END;", copies),
        numbered_copies("@no bra L#;" + sum + "L#:", copies),
        numbered_copies("L#:" + sum + "setp.lt.f32 %p0, z, c; @%p0 bra L#;", copies),
        numbered_copies("mov.f32 u#, c; @no ld.global.f32 u#, [%rd1];", copies) +
            numbered_copies("mul.f32 t#, u#, z; sub.f32 z, t#, c;", copies)}) {
    const std::string ptx = module_storing_z(
        formatted(".reg .b32 t<{0}>, u<{0}>; mov.f32 z, b; {1} END:", copies, code));
    CHECK(sites_of_kind(LintSite::Kind::unsure_fusion, ptx) == 0);
  }
}

TEST_CASE("A kernel past the budget runs as it is written, and is unsure", "[slow]") {
  const std::string nest =
      numbered_copies("L#: add.u32 %r2, %r2, 1;", 5000) + numbered_copies("@no bra L#;", 5000);
  const std::string ptx = module_storing_z("mov.u32 %r2, 0; @!no bra END;" + nest +
                                           "END: mul.f32 x, a, b; sub.f32 z, x, c;");
  CHECK(sites_of_kind(LintSite::Kind::unsure_fusion, ptx) == 1);
  CHECK(stored_by(ptx) == rounded_apart);
}

TEST_CASE("Malformed statements among products and sums are refused by name") {
  const std::vector<std::string_view> opcodes = split(
      "mul.f32 add.f32 sub.f16x2 mul.f32x2 add.f32x2 neg.f32 mov.b32 mov.b64 selp.f32 bra "
      "brx.idx div.full.f32 rcp.approx.ftz.f32 ld.param.f32 st.local.f32 cvt.f32.f32 and.pred "
      "ret mul cvt",
      ' ');
  const std::vector<std::string_view> operands =
      split("a x y z x y z no !no 1.0 7 {x,y} {x} [x] [table] () (x,y) x|no A B %rd2 _", ' ');
  std::mt19937 random(0);
  const auto any = [&](const auto& words) { return words[random() % words.size()]; };
  std::size_t refusals = 0;
  for (int trial = 0; trial < 500; ++trial) {
    std::string code = "A: mul.f32 x, a, b;";
    for (int i = 0; i < 6; ++i) {
      code +=
          formatted("{} {} {}", i == 3 ? "B:" : "", random() % 4 == 0 ? "@no" : "", any(opcodes));
      for (std::size_t k = 0, count = random() % 5; k < count; ++k)
        code += formatted("{} {}", k == 0 ? "" : ",", any(operands));
      code += ';';
    }
    const auto ptx = Ptx::parse(module_storing_z(code + "add.f32 z, x, y;"));
    INFO(code);
    CHECK_NOTHROW(ptx->lint_sites("test"));
    for (const Unsupported& gap : ptx->unsupported("test")) refusals += gap.problem.empty() ? 0 : 1;
  }
  CHECK(refusals > 500);
}

}  // namespace
}  // namespace samebits::emulator
