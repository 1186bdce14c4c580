#include "harness/hardware/probes/matrix_instructions.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "harness/core/interrupt.hpp"
#include "harness/core/text.hpp"
#include "harness/hardware/probes/matrix_operands.hpp"
#include "reference/refusal.hpp"

namespace samebits {
namespace {

using reference::matrix::Bits;
using Matrix = LoadedMatrixProbe::Matrix;

constexpr std::size_t results_of_a_product = 8192;
constexpr std::size_t trials_of_a_layout = 2;

/// The same probe on the device and on the emulator.
struct ProbePair {
  LoadedMatrixProbe device;
  LoadedMatrixProbe emulator;
  unsigned capability;
};

bool has_rule(unsigned capability, const reference::matrix::Instruction& product) {
  try {
    [[maybe_unused]] const reference::matrix::Unit unit(capability, product);
    return true;
  } catch (const reference::Refusal&) {
    return false;
  }
}

void compare_product(const ProbePair& pair, const reference::matrix::Instruction& x,
                     InstructionComparison& comparison) {
  const std::size_t m = x.shape.m;
  const std::size_t n = x.shape.n;
  const std::size_t k = x.shape.k;
  std::mt19937_64 random(0);
  Matrix a;
  Matrix b;
  Matrix c;
  for (unsigned tile = 0; c.size() < results_of_a_product; ++tile) {
    const auto range = static_cast<OperandRange>(tile % operand_ranges);
    for (std::size_t i = 0; i < m * k; ++i) a.push_back(random_factor(random, range, x.a, x.d));
    for (std::size_t i = 0; i < n * k; ++i) b.push_back(random_factor(random, range, x.b, x.d));
    for (std::size_t i = 0; i < m * n; ++i) c.push_back(random_addend(random, range, x.c));
  }
  const Matrix got = pair.device.multiply(pair.capability, a, b, c);
  const Matrix wanted = pair.emulator.multiply(pair.capability, a, b, c);

  const auto is_nan = [&](Bits bits) {
    return x.d != reference::matrix::Format::s32 &&
           (bits & ~(Bits{1} << (bits_of(x.d) - 1))) > infinity_in(x.d);
  };
  comparison.compared = c.size();
  for (std::size_t i = 0; i < c.size(); ++i) {
    if (got[i] == wanted[i]) continue;
    if (is_nan(got[i]) && is_nan(wanted[i])) {
      ++comparison.other_nans;
    } else if (++comparison.mismatches <= InstructionComparison::max_disagreements) {
      const Bits* const row = &a[i / n * k];
      const Bits* const column = &b[((i / (m * n) * n) + (i % n)) * k];
      Matrix operands(row, row + k);
      operands.insert(operands.end(), column, column + k);
      operands.push_back(c[i]);
      comparison.first_mismatches.push_back({operands, got[i], wanted[i]});
    }
  }
}

void compare_layout(const ProbePair& pair, const MatrixProbe& probe,
                    InstructionComparison& comparison) {
  // wgmma reads these as f16, so they are kept finite.
  std::mt19937_64 random(0);
  Bytes input;
  while (input.size() < trials_of_a_layout * MatrixProbe::input_bytes)
    append_bits(input, DType::u16, random() & 0xBFFF);
  const Bytes got = pair.device.run(pair.capability, input);
  const Bytes wanted = pair.emulator.run(pair.capability, input);

  const auto word_of = [](const Bytes& bytes, std::size_t at) {
    std::uint32_t word = 0;
    std::memcpy(&word, &bytes[at], sizeof word);
    return word;
  };
  for (std::size_t at = 0; at < got.size(); at += 4, ++comparison.compared) {
    if (word_of(got, at) != word_of(wanted, at) &&
        ++comparison.mismatches <= InstructionComparison::max_disagreements) {
      comparison.first_mismatches.push_back({{at / probe.result_bytes, at % probe.result_bytes / 4},
                                             word_of(got, at),
                                             word_of(wanted, at)});
    }
  }
}

}  // namespace

MatrixProbes matrix_probes(unsigned capability, const std::vector<std::string>& globs) {
  const auto is_chosen = [&](const std::string& name) {
    return globs.empty() || std::ranges::any_of(globs, [&](const std::string& glob) {
             return matches_glob(lowercase(glob), lowercase(name));
           });
  };
  MatrixProbes probes;
  for (const reference::matrix::Instruction& product : reference::matrix::all_instructions()) {
    if (!has_instruction(capability, product) || !is_chosen(opcode_of(product))) continue;
    if (has_rule(capability, product)) {
      probes.modelled.push_back(product_probe(product));
    } else {
      probes.unmodelled.push_back(opcode_of(product));
    }
  }
  for (MatrixProbe& probe : layout_probes(capability)) {
    if (is_chosen(probe.name)) probes.modelled.push_back(std::move(probe));
  }
  return probes;
}

bool names_a_matrix_instruction(const std::string& glob) {
  // Only Hopper has wgmma, and Blackwell has all the rest.
  return !matrix_probes(90, {glob}).modelled.empty() ||
         !matrix_probes(100, {glob}).modelled.empty();
}

std::vector<InstructionComparison> compare_matrix_instructions(Device& device,
                                                               std::span<const MatrixProbe> probes,
                                                               unsigned capability,
                                                               const OnProgress& on_progress) {
  const std::unique_ptr<Device> emulated = open_emulator();
  const std::string header = probe_header(capability);
  std::vector<InstructionComparison> comparisons(probes.size());
  const auto compare_one = [&](std::uint64_t i, unsigned) {
    throw_if_interrupted();
    const MatrixProbe& probe = probes[i];
    const ProbePair pair{{device, probe, header}, {*emulated, probe, header}, capability};
    comparisons[i].opcode = probe.name;
    if (probe.product) {
      compare_product(pair, *probe.product, comparisons[i]);
    } else {
      compare_layout(pair, probe, comparisons[i]);
    }
  };
  parallel_for(probes.size(), compare_one, on_progress);
  return comparisons;
}

}  // namespace samebits
