#include "harness/hardware/probes/matrix_kernels.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <set>
#include <stdexcept>
#include <utility>

#include "harness/core/format.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

using Mnemonic = reference::matrix::Family;
using reference::matrix::Format;
using Product = reference::matrix::Instruction;

constexpr std::size_t largest_operand_bytes = 2048;

/// "{%a0, %a1}".
std::string register_list(std::string_view stem, unsigned count) {
  std::string list;
  for (unsigned i = 0; i < count; ++i) list += formatted("{}%{}{}", i == 0 ? "{" : ", ", stem, i);
  return list + "}";
}

/// Fills a thread's registers from its own run of the input, or saves them to that of the output.
std::string own_run(bool stores, std::string_view stem, unsigned count, unsigned size = 4,
                    std::size_t start = 0) {
  std::string code =
      formatted("mad.wide.u32 %own, %thread, {}, {};\n", size * count, stores ? "%out" : "%in");
  for (unsigned i = 0; i < count; ++i) {
    const std::size_t at = start + (std::size_t{i} * size);
    code += stores ? formatted("st.global.b{} [%own+{}], %{}{};\n", 8 * size, at, stem, i)
                   : formatted("ld.global.b{} %{}{}, [%own+{}];\n", 8 * size, stem, i, at);
  }
  return code;
}

/// One of A, B, C and D.
class ProbedOperand {
 public:
  ProbedOperand(const Product& product, char letter)
      : x_(product), letter_(letter), format_(std::array{x_.a, x_.b, x_.c, x_.d}[letter - 'a']) {}

  [[nodiscard]] unsigned element_bytes() const { return bits_of(format_) / 8; }

  [[nodiscard]] unsigned count() const {
    const auto [m, n, k] = x_.shape;
    return (x_.is_voltas() ? 4 : 1) * std::array{m * k, n * k, m * n, m * n}[letter_ - 'a'];
  }

  [[nodiscard]] unsigned bytes() const { return count() * element_bytes(); }

  /// Where it lies in a trial's input, or for D in the output.
  [[nodiscard]] std::size_t start() const { return (letter_ - 'a') % 3 * largest_operand_bytes; }

  [[nodiscard]] unsigned register_bytes() const { return std::max(element_bytes(), 4U); }

  [[nodiscard]] unsigned register_count() const {
    if (x_.family == Mnemonic::wmma && is_a_or_b() && format_ == Format::f16) return 8;
    return bytes() / threads() / register_bytes();
  }

  [[nodiscard]] std::string registers() const { return register_list(stem(), register_count()); }

  /// Which element of the matrix is the i-th in memory.
  [[nodiscard]] unsigned element_at(unsigned i) const {
    if (x_.family == Mnemonic::wmma) return i;
    if (x_.family != Mnemonic::wgmma || letter_ != 'b')
      return element_of(i / (count() / threads()), i % (count() / threads()));
    // The first 16 bytes of all 8 rows come first.
    const unsigned half = x_.shape.k / 2;
    return (i / half % 8 * x_.shape.k) + (i / half / 8 * half) + (i % half);
  }

  /// Moves each thread's registers as they are.
  [[nodiscard]] std::string raw_transfer(bool stores) const {
    return own_run(stores, stem(), register_count(), register_bytes(), stores ? 0 : start());
  }

  [[nodiscard]] std::string wmma_opcode(std::string_view layout) const {
    return formatted("wmma.{}.{}.sync.aligned.{}.{}.{}", letter_ == 'd' ? "store" : "load", letter_,
                     layout, name_of(x_.shape), name_of(format_));
  }

  [[nodiscard]] std::string wmma_transfer(std::string_view layout) const {
    return letter_ == 'd'
               ? formatted("{} [%out], {};\n", wmma_opcode(layout), registers())
               : formatted("{} {}, [%in+{}];\n", wmma_opcode(layout), registers(), start());
  }

  /// Loads A, B or C, or stores D.
  [[nodiscard]] std::string transfer() const {
    if (x_.family != Mnemonic::wmma) return raw_transfer(letter_ == 'd');
    return wmma_transfer(letter_ == 'b' ? "col" : "row");
  }

 private:
  [[nodiscard]] bool is_a_or_b() const { return letter_ < 'c'; }
  [[nodiscard]] unsigned threads() const { return x_.family == Mnemonic::wgmma ? 128 : 32; }

  /// wgmma accumulates in place.
  [[nodiscard]] std::string stem() const {
    return formatted("{}{}", x_.family == Mnemonic::wgmma ? std::min(letter_, 'c') : letter_,
                     format_ == Format::f64 ? "_wide" : "");
  }

  /// Which element of the matrix is the i-th of a thread.
  [[nodiscard]] unsigned element_of(unsigned thread, unsigned i) const {
    const auto [m, n, k] = x_.shape;
    const unsigned lane = thread % 32;
    if (x_.is_voltas()) {
      const unsigned top = (lane % 16 / 4 * 8) + (lane < 16 ? 0 : 4);
      if (element_bytes() == 2) return ((top + (lane % 4)) * (is_a_or_b() ? 4 : 8)) + i;
      return ((top + (lane & 1) + (i & 2)) * 8) + (i & 4) + (lane & 2) + (i & 1);
    }
    const unsigned group = (thread / 32 * 16) + (lane / 4);
    if (!is_a_or_b())
      return ((group + (i / 2 % 2 * 8)) * n) + (i / 4 * 8) + (lane % 4 * 2) + (i % 2);
    const unsigned run = register_bytes() / element_bytes();
    const unsigned reg = i / run;
    const unsigned column = (lane % 4 * run) + (i % run);
    if (letter_ == 'b') return (group * k) + (reg * 4 * run) + column;
    return ((group + (reg % 2 * 8)) * k) + (reg / 2 * 4 * run) + column;
  }

  Product x_;
  char letter_;
  Format format_;
};

/// Sets %descriptor to a matrix that starts `start` bytes into `tile`. A swizzle of 16 is none.
std::string descriptor_of(std::size_t start, std::uint64_t swizzle, std::uint64_t leading,
                          std::uint64_t stride) {
  const std::uint64_t mode = swizzle == 16 ? 0 : (swizzle == 128 ? 1 : (swizzle == 64 ? 2 : 3));
  return formatted(R"(mov.u64 %descriptor, tile;
bfe.u64 %descriptor, %descriptor, 4, 14;
add.u64 %descriptor, %descriptor, {:#x};
)",
                   (start / 16) | (leading / 16 << 16) | (stride / 16 << 32) | (mode << 62));
}

/// Runs a wgmma to its end. `sources` are those of its operands that follow D.
std::string whole_wgmma(const Product& x, const std::string& sources) {
  return formatted(R"(fence.proxy.async;
bar.sync 0;
wgmma.fence.sync.aligned;
{} {}, {};
wgmma.commit_group.sync.aligned;
wgmma.wait_group.sync.aligned 0;
)",
                   opcode_of(x), ProbedOperand(x, 'd').registers(), sources);
}

/// ldmatrix or stmatrix. Lane i names the i-th row from the end.
MatrixProbe row_probe(bool stores, const std::string& form, unsigned registers) {
  const std::string opcode = formatted("{}matrix.sync.aligned.{}", stores ? "st" : "ld", form);
  const std::string values = register_list("a", registers);
  const unsigned bytes = registers * 128;
  std::string code = formatted(R"(mov.u32 %row, tile;
not.b32 %word, %thread;
and.b32 %word, %word, {};
mad.lo.u32 %row, %word, 16, %row;
)",
                               (bytes / 16) - 1);
  if (stores) {
    code += own_run(false, "a", registers) +
            formatted("{} [%row], {};\nbar.sync 0;\n", opcode, values) +
            formatted("mov.u32 %row, tile;\nmad.lo.u32 %row, %thread, {}, %row;\n", 4 * registers);
    for (unsigned i = 0; i < registers; ++i)
      code += formatted("ld.shared.b32 %a{}, [%row+{}];\n", i, 4 * i);
  } else {
    code += formatted("{} {}, [%row];\n", opcode, values);
  }
  return {.name = opcode, .code = code + own_run(true, "a", registers), .result_bytes = bytes};
}

void add_row_probes(unsigned capability, std::vector<MatrixProbe>& probes) {
  for (const unsigned count : {1U, 2U, 4U}) {
    for (const std::string_view order : {"", ".trans"}) {
      const std::string form = formatted("m8n8.x{}{}.shared.b16", count, order);
      probes.push_back(row_probe(false, form, count));
      if (capability >= 90) probes.push_back(row_probe(true, form, count));
    }
    if (capability < 100) continue;
    probes.push_back(row_probe(true, formatted("m16n8.x{}.trans.shared.b8", count), count));
    if (count < 4)
      probes.push_back(row_probe(false, formatted("m16n16.x{}.trans.shared.b8", count), 2 * count));
  }
  const std::string opcode = "movmatrix.sync.aligned.m8n8.trans.b16";
  probes.push_back(
      {.name = opcode,
       .code = own_run(false, "a", 1) + opcode + " %a0, %a0;\n" + own_run(true, "a", 1),
       .result_bytes = 128});
}

/// The ISA does not say which lane holds which element of wmma's fragments, so these show it.
void add_fragment_probes(unsigned capability, std::vector<MatrixProbe>& probes) {
  std::set<std::string> names;
  for (const Product& x : reference::matrix::all_instructions()) {
    if (x.family != Mnemonic::wmma || !has_instruction(capability, x)) continue;
    for (const char letter : {'a', 'b', 'c', 'd'}) {
      const ProbedOperand operand(x, letter);
      for (const std::string_view layout : {"row", "col"}) {
        if (!names.insert(operand.wmma_opcode(layout)).second) continue;
        const std::string transfer = operand.wmma_transfer(layout);
        probes.push_back({.name = operand.wmma_opcode(layout),
                          .code = letter == 'd' ? operand.raw_transfer(false) + transfer
                                                : transfer + operand.raw_transfer(true),
                          .result_bytes = std::size_t{32} * operand.register_count() *
                                          operand.register_bytes()});
      }
    }
  }
}

/// A and B are the same bytes of `tile`. The transposed one is also negated.
void add_descriptor_probes(std::vector<MatrixProbe>& probes) {
  const Product x{Mnemonic::wgmma, {64, 16, 16}, Format::f16,
                  Format::f16,     Format::f32,  Format::f32};
  constexpr unsigned registers = 8;
  for (const unsigned swizzle : {16U, 32U, 64U, 128U}) {
    for (const bool transposes_a : {false, true}) {
      probes.push_back(
          {.name = formatted("{} ({}, {} transposed)", opcode_of(x),
                             swizzle == 16 ? "no swizzle" : formatted("{}-byte swizzle", swizzle),
                             transposes_a ? 'A' : 'B'),
           .code = descriptor_of(0, swizzle, 2048, std::size_t{8} * swizzle) +
                   own_run(false, "c", registers) +
                   whole_wgmma(x, transposes_a ? "%descriptor, %descriptor, 0, -1, 1, 1, 0"
                                               : "%descriptor, %descriptor, 0, 1, -1, 0, 1") +
                   own_run(true, "c", registers),
           .threads = 128,
           .result_bytes = std::size_t{128} * 4 * registers});
    }
  }
}

}  // namespace

MatrixProbe product_probe(const Product& product) {
  const Product& x = product;
  const ProbedOperand a(x, 'a');
  const ProbedOperand b(x, 'b');
  const ProbedOperand c(x, 'c');
  const ProbedOperand d(x, 'd');
  std::string code = a.transfer() + c.transfer();
  if (x.family == Mnemonic::wgmma) {
    code += descriptor_of(b.start(), 16, 128, 0) +
            whole_wgmma(x, formatted("{}, %descriptor, 1{}{}", a.registers(),
                                     x.d == Format::s32 ? "" : ", 1, 1",
                                     a.element_bytes() == 2 ? ", 0" : ""));
  } else {
    code += b.transfer() + formatted("{} {}, {}, {}, {};\n", opcode_of(x), d.registers(),
                                     a.registers(), b.registers(), c.registers());
  }
  return {opcode_of(x), code + d.transfer(), x.family == Mnemonic::wgmma ? 128U : 32U, d.bytes(),
          x};
}

std::vector<MatrixProbe> layout_probes(unsigned capability) {
  std::vector<MatrixProbe> probes;
  if (capability < 75) return probes;
  add_row_probes(capability, probes);
  add_fragment_probes(capability, probes);
  if (capability == 90) add_descriptor_probes(probes);
  return probes;
}

std::string matrix_probe_kernel(std::span<const MatrixProbe> probes) {
  std::string text =
      formatted(R"(.visible .entry matrix_probe(.param .u64 out, .param .u64 in) {{
.shared .align 1024 .b8 tile[{0}];
.reg .b32 %a<8>, %b<8>, %c<8>, %d<8>, %thread, %word, %row;
.reg .b64 %a_wide<8>, %b_wide<8>, %c_wide<8>, %d_wide<8>, %out, %in, %own, %descriptor;
.reg .pred %more;
ld.param.u64 %out, [out];
ld.param.u64 %in, [in];
mov.u32 %word, %ctaid.x;
mad.wide.u32 %in, %word, {0}, %in;
mad.wide.u32 %out, %word, {1}, %out;
mov.u32 %thread, %tid.x;
mov.u32 %word, %thread;
copy:
mad.wide.u32 %own, %word, 16, %in;
ld.global.v4.b32 {{%a0, %a1, %a2, %a3}}, [%own];
mov.u32 %row, tile;
mad.lo.u32 %row, %word, 16, %row;
st.shared.v4.b32 [%row], {{%a0, %a1, %a2, %a3}};
mov.u32 %row, %ntid.x;
add.u32 %word, %word, %row;
setp.lt.u32 %more, %word, {2};
@%more bra copy;
bar.sync 0;
)",
                MatrixProbe::input_bytes, MatrixProbe::output_bytes, MatrixProbe::input_bytes / 16);
  for (const MatrixProbe& probe : probes) text += probe.code;
  return text + "ret;\n}\n";
}

LoadedMatrixProbe::LoadedMatrixProbe(Device& device, MatrixProbe probe, const std::string& header)
    : device_(device),
      probe_(std::move(probe)),
      module_(device, {.ptx = header + matrix_probe_kernel({&probe_, 1})}) {}

Bytes LoadedMatrixProbe::run(unsigned architecture, const Bytes& input) const {
  const std::size_t trials = input.size() / MatrixProbe::input_bytes;
  Bytes output(trials * MatrixProbe::output_bytes);
  const DeviceBuffer out(device_, output.size());
  const DeviceBuffer in(device_, input);
  std::vector<Bytes> arguments(2);
  append_bits(arguments[0], DType::u64, out.address());
  append_bits(arguments[1], DType::u64, in.address());
  device_.launch(module_.id(), "matrix_probe",
                 {.grid = {static_cast<std::uint32_t>(trials)},
                  .block = {probe_.threads},
                  .architecture = architecture},
                 arguments);
  out.download(output);
  for (std::size_t trial = 1; trial < trials; ++trial) {
    std::memmove(&output[trial * probe_.result_bytes], &output[trial * MatrixProbe::output_bytes],
                 probe_.result_bytes);
  }
  output.resize(trials * probe_.result_bytes);
  return output;
}

LoadedMatrixProbe::Matrix LoadedMatrixProbe::multiply(unsigned architecture, const Matrix& a,
                                                      const Matrix& b, const Matrix& c) const {
  if (!probe_.product) throw std::logic_error("this probe is not a product");
  const ProbedOperand result(*probe_.product, 'd');
  const std::size_t trials = c.size() / result.count();
  Bytes input(trials * MatrixProbe::input_bytes);
  for (const auto& [letter, matrix] : {std::pair{'a', &a}, {'b', &b}, {'c', &c}}) {
    const ProbedOperand operand(*probe_.product, letter);
    const std::size_t size = operand.element_bytes();
    for (unsigned i = 0; i < operand.count(); ++i) {
      const unsigned element = operand.element_at(i);
      for (std::size_t trial = 0; trial < trials; ++trial) {
        std::memcpy(&input[(trial * MatrixProbe::input_bytes) + operand.start() + (i * size)],
                    &matrix->at((trial * operand.count()) + element), size);
      }
    }
  }
  const Bytes output = run(architecture, input);
  Matrix d(c.size());
  for (unsigned i = 0; i < result.count(); ++i) {
    const unsigned element = result.element_at(i);
    for (std::size_t first = 0; first < d.size(); first += result.count()) {
      std::memcpy(&d[first + element], &output[(first + i) * result.element_bytes()],
                  result.element_bytes());
    }
  }
  return d;
}

}  // namespace samebits
