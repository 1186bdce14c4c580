// The bits of matrix products: the reference and the emulator against recordings from real GPUs,
// against cases that were worked out from the rule, and against each other.
#include <filesystem>
#include <fstream>
#include <map>
#include <random>
#include <sstream>

#include "harness/emulator/emulator.hpp"
#include "harness/hardware/probes/matrix_instructions.hpp"
#include "harness/hardware/probes/matrix_operands.hpp"
#include "reference/refusal.hpp"
#include "suites/tests/support.hpp"

namespace samebits::emulator {
namespace {

namespace units = reference::matrix;
using units::Bits;
using units::Family;
using units::Format;
using Matrix = LoadedMatrixProbe::Matrix;

struct RecordedProduct {
  unsigned row;
  Matrix a;
  Matrix b;
  Bits c;
  Bits d;
};

struct RecordedSet {
  std::string name;
  unsigned architecture;
  units::Instruction instruction;
  std::vector<RecordedProduct> products;
};

/// The widest instruction of a family, which is the one that was recorded.
units::Instruction widest(Family family, Format operands, Format accumulator) {
  const unsigned k = operands == Format::f64 ? 4 : 256 / bits_of(operands);
  const unsigned m = family == Family::mma || family == Family::wmma ? 16 : 64;
  return {family,     {m, family == Family::wmma ? 16U : 8U, k}, operands, operands, accumulator,
          accumulator};
}

Matrix hex_elements(const std::string& digits, Format format) {
  Matrix elements;
  for (std::size_t at = 0; at < digits.size(); at += bits_of(format) / 4)
    elements.push_back(std::stoull(digits.substr(at, bits_of(format) / 4), nullptr, 16));
  return elements;
}

std::vector<RecordedSet> recorded_sets() {
  const std::map<std::string, Family> families{{"mma", Family::mma},
                                               {"wmma", Family::wmma},
                                               {"wgmma", Family::wgmma},
                                               {"tcgen05", Family::tcgen05}};
  const auto format = [](const std::string& name) {
    return units::format_named(name).value_or(Format::s32);
  };
  std::vector<RecordedSet> sets;
  for (const auto& entry : std::filesystem::directory_iterator(
           SAMEBITS_FIXTURES "/../../golden/recordings/matrix-units")) {
    std::ifstream file(entry.path());
    for (std::string line; std::getline(file, line);) {
      if (line.empty() || line[0] == '#') continue;
      std::array<std::string, 5> word;
      std::istringstream(line) >> word[0] >> word[1] >> word[2] >> word[3] >> word[4];
      if (line.starts_with("sm_")) {
        sets.push_back({entry.path().stem().string() + " " + line,
                        static_cast<unsigned>(std::stoul(word[0].substr(3))),
                        widest(families.at(word[1]), format(word[2]), format(word[3]))});
        continue;
      }
      const Format operands = sets.back().instruction.a;
      sets.back().products.push_back(
          {static_cast<unsigned>(std::stoul(word[0])), hex_elements(word[1], operands),
           hex_elements(word[2], operands), std::stoull(word[3], nullptr, 16),
           std::stoull(word[4], nullptr, 16)});
    }
  }
  return sets;
}

TEST_CASE("The reference gives every recorded result of a matrix unit", "[matrix]") {
  std::size_t equal = 0;
  for (const RecordedSet& set : recorded_sets()) {
    const units::Unit unit(set.architecture, set.instruction);
    for (const auto& [row, a, b, c, d] : set.products) {
      if (unit.inner_product(a, b, c) == d) {
        ++equal;
      } else {
        FAIL(set.name << ", row " << row);
      }
    }
  }
  CHECK(equal == 7816);
}

/// The emulator has neither tcgen05 nor Volta's fragments for wmma, so mma stands in for those.
units::Instruction runnable_form(const RecordedSet& set) {
  units::Instruction instruction = set.instruction;
  if (instruction.family == Family::tcgen05 || set.architecture == 70) {
    instruction.family = Family::mma;
    instruction.shape = set.architecture == 70 ? units::Shape{8, 8, 4} : units::Shape{16, 8, 16};
  }
  return instruction;
}

TEST_CASE("The emulator gives every recorded result of a matrix unit", "[matrix]") {
  const std::unique_ptr<Device> device = open_emulator();
  std::size_t equal = 0;
  for (const RecordedSet& set : recorded_sets()) {
    const units::Instruction instruction = runnable_form(set);
    const LoadedMatrixProbe probe(*device, product_probe(instruction), probe_header(90));
    const std::size_t stacked = instruction.is_voltas() ? 4 : 1;
    const std::size_t n = instruction.shape.n;
    const std::size_t k = instruction.shape.k;
    // Each run has n recordings on the diagonal.
    for (std::size_t first = 0; first < set.products.size(); first += n) {
      const auto some =
          std::span(set.products).subspan(first, std::min(n, set.products.size() - first));
      Matrix a(stacked * instruction.shape.m * k);
      Matrix b(stacked * n * k);
      Matrix c(stacked * instruction.shape.m * n);
      for (std::size_t i = 0; i < some.size(); ++i) {
        std::ranges::copy(some[i].a, &a[i * k]);
        std::ranges::copy(some[i].b, &b[i * k]);
        c[(i * n) + i] = some[i].c;
      }
      const Matrix d = probe.multiply(set.architecture, a, b, c);
      for (std::size_t i = 0; i < some.size(); ++i, ++equal) {
        if (d[(i * n) + i] != some[i].d) FAIL(set.name << ", row " << some[i].row);
      }
    }
  }
  CHECK(equal == 7816);
}

TEST_CASE("What no recording covers is marked as inferred", "[matrix]") {
  const std::vector<RecordedSet> sets = recorded_sets();
  for (const units::Instruction& x : units::all_instructions()) {
    for (const unsigned architecture : {75U, 80U, 86U, 89U, 90U, 100U, 103U, 120U}) {
      if (!has_instruction(architecture, x) || x.d == Format::s32) continue;
      CAPTURE(architecture, opcode_of(x));
      const bool is_recorded = std::ranges::any_of(sets, [&](const RecordedSet& set) {
        const units::Instruction& y = set.instruction;
        return set.architecture == architecture &&
               std::tie(y.a, y.b, y.c, y.d) == std::tie(x.a, x.b, x.c, x.d);
      });
      CHECK((is_recorded || !why_inferred(architecture, x).empty()));
    }
  }
  for (const RecordedSet& set : sets) {
    if (set.instruction.family == Family::mma || set.instruction.family == Family::wmma)
      CHECK(why_inferred(set.architecture, set.instruction).empty());
  }
}

TEST_CASE("Every matrix instruction puts each element in its place, on every GPU", "[matrix]") {
  const std::unique_ptr<Device> device = open_emulator();
  std::mt19937_64 random(1);
  const auto random_matrix = [&](std::size_t count, Format format) {
    Matrix elements(count);
    for (Bits& element : elements) {
      element = format == Format::s8 || format == Format::u8
                    ? random() % 256
                    : random_addend(random, OperandRange::ordinary, format);
    }
    return elements;
  };
  for (const units::Instruction& x : units::all_instructions()) {
    CHECK(units::instruction_named(opcode_of(x)) == x);
    const LoadedMatrixProbe probe(*device, product_probe(x), probe_header(90));
    const std::size_t stacked = x.is_voltas() ? 4 : 1;
    const std::size_t m = x.shape.m;
    const std::size_t n = x.shape.n;
    const std::size_t k = x.shape.k;
    const Matrix a = random_matrix(stacked * m * k, x.a);
    const Matrix b = random_matrix(stacked * n * k, x.b);
    const Matrix c = random_matrix(stacked * m * n, x.c);
    for (const unsigned architecture : {75U, 80U, 89U, 90U, 100U, 120U}) {
      CAPTURE(architecture, opcode_of(x));
      if (!has_instruction(architecture, x)) {
        CHECK_FAILS(NotModelled, probe.multiply(architecture, a, b, c), "does not have");
      } else if (architecture == 75 && x.is_voltas() && x.c != x.d) {
        CHECK_FAILS(NotModelled, probe.multiply(architecture, a, b, c), "no rule is known");
      } else {
        const units::Unit unit(architecture, x);
        Matrix expected(c.size());
        for (std::size_t i = 0; i < c.size(); ++i) {
          const std::size_t column = (i / (m * n) * n) + (i % n);
          expected[i] = unit.inner_product({&a[i / n * k], k}, {&b[column * k], k}, c[i]);
        }
        CHECK((probe.multiply(architecture, a, b, c) == expected));
      }
    }
  }
}

TEST_CASE("The operands of a probe reach the edges of the accumulator", "[matrix]") {
  for (const auto& [operands, accumulator] :
       {std::pair{Format::f16, Format::f16}, {Format::bf16, Format::f32}}) {
    const units::Unit unit(90, widest(Family::mma, operands, accumulator));
    const Bits infinity = infinity_in(accumulator);
    const Bits lowest_normal = infinity & -infinity;
    std::mt19937_64 random(2);
    const auto count = [&](OperandRange range, Bits least, Bits most) {
      unsigned found = 0;
      for (unsigned trial = 0; trial < 100; ++trial) {
        Matrix factors(32);
        for (Bits& one : factors) one = random_factor(random, range, operands, accumulator);
        const Bits d = unit.inner_product({factors.data(), 16}, {&factors[16], 16},
                                          random_addend(random, range, accumulator));
        const Bits magnitude = d & (infinity | (infinity - 1));
        if (magnitude >= least && magnitude <= most) ++found;
      }
      return found;
    };
    CHECK(count(OperandRange::ordinary, lowest_normal, infinity - 1) == 100);
    CHECK(count(OperandRange::tiny, 1, lowest_normal - 1) > 20);
    CHECK(count(OperandRange::huge, infinity, infinity) > 10);
    CHECK(count(OperandRange::huge, infinity - lowest_normal, infinity - 1) > 5);
    CHECK(count(OperandRange::special, infinity + 1, ~Bits{0}) > 10);
  }
}

Bits mma_result(unsigned architecture, Format operands, Format accumulator, const Matrix& a,
                const Matrix& b, Bits c) {
  return units::Unit(architecture, widest(Family::mma, operands, accumulator))
      .inner_product(a, b, c);
}

TEST_CASE("Matrix units settle NaNs, infinities and zeros", "[matrix]") {
  const auto halves = [](Format accumulator, const Matrix& a, const Matrix& b, Bits c) {
    return mma_result(80, Format::f16, accumulator, a, b, c);
  };
  CHECK(halves(Format::f32, {0xFE01}, {0}, 0) == 0x7FFFFFFF);
  CHECK(halves(Format::f32, {0x7C00}, {0}, 0) == 0x7FFFFFFF);
  CHECK(halves(Format::f32, {0x7C00}, {0xBC00}, 0x7F800000) == 0x7FFFFFFF);
  CHECK(halves(Format::f32, {0x7C00, 0x7BFF}, {0x8001, 0x7BFF}, 0) == 0xFF800000);
  CHECK(halves(Format::f32, {0x8000}, {0x3C00}, 0x80000000) == 0);
  CHECK(halves(Format::f16, {}, {}, 0xFE01) == 0x7FFF);
  CHECK(halves(Format::f16, {0x7BFF, 0x4C00}, {0x3C00, 0x3C00}, 0) == 0x7C00);  // 65504 + 16
  CHECK(halves(Format::f16, {0x8001}, {0x3400}, 0) == 0);                       // -2^-26
  // e4m3 has no infinity: 7E is 448.
  CHECK(mma_result(89, Format::e4m3, Format::f32, {0x7E}, {0x38}, 0) == 0x43E00000);
  CHECK(mma_result(89, Format::e4m3, Format::f32, {0xFF}, {0x38}, 0) == 0x7FFFFFFF);
  CHECK(mma_result(90, Format::e5m2, Format::f32, {0xFC}, {0x3C}, 0) == 0xFF800000);
}

TEST_CASE("Matrix units cut their terms as each architecture does", "[matrix]") {
  // 1 + 4 · 2^-25: only from Hopper on does a term keep 25 bits.
  const Matrix a{0x3F80, 0x3300, 0x3300, 0x3300, 0x3300};
  const Matrix ones(5, 0x3F80);
  CHECK(mma_result(80, Format::bf16, Format::f32, a, ones, 0) == 0x3F800000);
  CHECK(mma_result(90, Format::bf16, Format::f32, a, ones, 0) == 0x3F800001);
  // Eight products of 2^-152 make 2^-149, but 2^-149 - 2^-158 is cut only below Hopper's floor.
  CHECK(mma_result(80, Format::bf16, Format::f32, Matrix(8, 0x1980), Matrix(8, 0x1980), 0) == 1);
  const Matrix tiny{0x1A00, 0x9800};
  CHECK(mma_result(80, Format::bf16, Format::f32, tiny, {0x1A80, 0x1800}, 0) == 1);
  CHECK(mma_result(90, Format::bf16, Format::f32, tiny, {0x1A80, 0x1800}, 0) == 0);
  CHECK(mma_result(80, Format::tf32, Format::f32, {0x3F801FFF}, {0x3F800000}, 0) == 0x3F800000);
}

TEST_CASE("Integer products wrap or saturate once, and f64 products are fused", "[matrix]") {
  units::Instruction bytes = widest(Family::mma, Format::s8, Format::s32);
  bytes.b = Format::u8;
  CHECK(units::Unit(80, bytes).inner_product(Matrix{0xFF}, Matrix{0xFF}, 0) == 0xFFFFFF01);
  CHECK(units::Unit(80, bytes).inner_product(Matrix{2}, Matrix{1}, 0x7FFFFFFF) == 0x80000001);
  bytes.saturates = true;
  CHECK(units::Unit(80, bytes).inner_product(Matrix{2}, Matrix{1}, 0x7FFFFFFF) == 0x7FFFFFFF);
  CHECK(units::Unit(80, bytes).inner_product(Matrix{2, 0xFD}, Matrix{1, 1}, 0x7FFFFFFF) ==
        0x7FFFFFFE);

  using testing::bits;
  const Matrix a{bits(1 + 0x1p-30), bits(0x1p-120)};
  const Matrix b{bits(1 - 0x1p-30), bits(1.0)};
  CHECK(mma_result(90, Format::f64, Format::f64, a, b, bits(-1.0)) == bits(-0x1p-60));
}

TEST_CASE("From Ampere on, Volta's mma is f32 arithmetic in ptxas's order", "[matrix]") {
  const auto result = [](unsigned architecture, Format accumulator, const Matrix& a, Bits c) {
    return units::Unit(architecture,
                       {Family::mma, {8, 8, 4}, Format::f16, Format::f16, accumulator, accumulator})
        .inner_product(a, Matrix(4, 0x3C00), c);
  };
  // 1 + 3 · 2^-24 rounds up to even, where a matrix unit cuts it.
  CHECK(result(80, Format::f32, {1, 1, 1}, 0x3F800000) == 0x3F800002);
  CHECK(result(75, Format::f32, {1, 1, 1}, 0x3F800000) == 0x3F800001);
  // With f16 results, C joins the first pair: (2^-24 + 2^15) - 2^15.
  CHECK(result(80, Format::f16, {0x7800, 0, 0xF800}, 1) == 0);
}

TEST_CASE("A matrix unit for which no rule is known is refused", "[matrix]") {
  const units::Instruction halves = widest(Family::mma, Format::f16, Format::f32);
  CHECK_FAILS(reference::Refusal, units::Unit(110, halves), "no rule is known");
  CHECK_FAILS(reference::Refusal, units::Unit(75, halves), "sm_75 does not have");
  CHECK_FAILS(reference::Refusal, units::Unit(80, halves).inner_product(Matrix(17), Matrix(17), 0),
              "fewer products");
}

}  // namespace
}  // namespace samebits::emulator
