// Runs one matrix instruction on whole matrices. It places their elements by the formulas of the
// PTX ISA, and shares no code with the emulator's fragments.
#pragma once

#include <cstring>
#include <string>
#include <vector>

#include "harness/core/text.hpp"
#include "reference/matrix_unit.hpp"
#include "suites/tests/emulator/ptx_runner.hpp"

namespace samebits::emulator {

/// Row by row. B is transposed, so that its rows run along k.
using Matrix = std::vector<reference::matrix::Bits>;

class ProductRunner {
 public:
  using Product = reference::matrix::Instruction;
  using Family = reference::matrix::Family;
  using Format = reference::matrix::Format;

  explicit ProductRunner(const Product& product)
      : x_(product), module_(Ptx::parse(text()), memory_), buffer_(memory_.allocate(4 * part)) {}

  Matrix run(unsigned architecture, const Matrix& a, const Matrix& b, const Matrix& c) {
    std::byte* const bytes = memory_.find(buffer_, 4 * part);
    const std::array matrices{&a, &b, &c};
    for (unsigned operand = 0; operand < 3; ++operand) {
      const std::vector<unsigned> order = order_of(operand);
      for (std::size_t i = 0; i < order.size(); ++i)
        std::memcpy(&bytes[(operand * part) + (i * size_of(operand))],
                    &(*matrices[operand])[order[i]], size_of(operand));
    }
    module_.launch("test", {.block = {threads()}, .architecture = architecture},
                   pointer_argument(buffer_));
    Matrix d(c.size());
    const std::vector<unsigned> order = order_of(3);
    for (std::size_t i = 0; i < order.size(); ++i)
      std::memcpy(&d[order[i]], &bytes[(3 * part) + (i * size_of(3))], size_of(3));
    return d;
  }

 private:
  /// A, B, C and D are operands 0 to 3, and each has this many bytes of the buffer.
  static constexpr std::size_t part = 4096;

  [[nodiscard]] unsigned threads() const { return x_.family == Family::wgmma ? 128 : 32; }
  [[nodiscard]] Format format_of(unsigned operand) const {
    return std::array{x_.a, x_.b, x_.c, x_.d}[operand];
  }
  [[nodiscard]] unsigned size_of(unsigned operand) const { return bits_of(format_of(operand)) / 8; }
  [[nodiscard]] unsigned count_of(unsigned operand) const {
    const auto [m, n, k] = x_.shape;
    return (x_.is_voltas() ? 4 : 1) * std::array{m * k, n * k, m * n, m * n}[operand];
  }
  [[nodiscard]] unsigned register_size(unsigned operand) const {
    return std::max(size_of(operand), 4U);
  }
  [[nodiscard]] unsigned registers_of(unsigned operand) const {
    if (x_.family == Family::wmma && operand < 2 && x_.a == Format::f16) return 8;
    return count_of(operand) * size_of(operand) / threads() / register_size(operand);
  }

  /// Which element of the matrix is the i-th of a thread.
  [[nodiscard]] unsigned element(unsigned operand, unsigned thread, unsigned i) const {
    const auto [m, n, k] = x_.shape;
    const unsigned lane = thread % 32;
    if (x_.is_voltas()) {
      const unsigned top = (lane % 16 / 4 * 8) + (lane < 16 ? 0 : 4);
      if (size_of(operand) == 2) return ((top + (lane % 4)) * (operand < 2 ? 4 : 8)) + i;
      return ((top + (lane & 1) + (i & 2)) * 8) + (i & 4) + (lane & 2) + (i & 1);
    }
    const unsigned group = (thread / 32 * 16) + (lane / 4);
    if (operand >= 2)
      return ((group + (i / 2 % 2 * 8)) * n) + (i / 4 * 8) + (lane % 4 * 2) + (i % 2);
    const unsigned run = register_size(operand) / size_of(operand);
    const unsigned reg = i / run;
    const unsigned column = (lane % 4 * run) + (i % run);
    if (operand == 1) return (group * k) + (reg * 4 * run) + column;
    return ((group + (reg % 2 * 8)) * k) + (reg / 2 * 4 * run) + column;
  }

  /// The elements of an operand in the order in which they lie in the buffer.
  [[nodiscard]] std::vector<unsigned> order_of(unsigned operand) const {
    const bool is_plain = x_.family == Family::wmma || (x_.family == Family::wgmma && operand == 1);
    const unsigned each = count_of(operand) / threads();
    std::vector<unsigned> order(count_of(operand));
    for (unsigned i = 0; i < order.size(); ++i)
      order[i] = is_plain ? i : element(operand, i / each, i % each);
    return order;
  }

  [[nodiscard]] std::string register_name(unsigned operand, unsigned i) const {
    return formatted("%x{}_{}", x_.family == Family::wgmma ? std::min(operand, 2U) : operand, i);
  }

  [[nodiscard]] std::string registers(unsigned operand) const {
    std::vector<std::string> names;
    for (unsigned i = 0; i < registers_of(operand); ++i) names.push_back(register_name(operand, i));
    return "{" + join(names, ", ") + "}";
  }

  [[nodiscard]] std::string shape() const {
    return formatted("m{}n{}k{}", x_.shape.m, x_.shape.n, x_.shape.k);
  }

  /// Loads A, B or C, or stores D.
  [[nodiscard]] std::string transfer(unsigned operand) const {
    const auto either = [&](std::string_view load, std::string_view store, const std::string& rest,
                            const std::string& values, const std::string& address) {
      return operand < 3 ? formatted("{}{} {}, {};", load, rest, values, address)
                         : formatted("{}{} {}, {};", store, rest, address, values);
    };
    if (x_.family == Family::wmma) {
      return either("wmma.load", "wmma.store",
                    formatted(".{}.sync.aligned.{}.{}.{}", "abcd"[operand],
                              operand == 1 ? "col" : "row", shape(), name_of(format_of(operand))),
                    registers(operand), formatted("[%rd0+{}]", operand * part));
    }
    if (x_.family == Family::wgmma && operand == 1) {
      // Each of the 8 rows has two chunks of 16 bytes, and the first chunks of all come first.
      return formatted(R"(mad.wide.u32 %rd2, %r0, 2, %rd0; ld.global.b16 %h0, [%rd2+{}];
          and.b32 %r1, %r0, 7; bfe.u32 %r2, %r0, 3, 1; shr.u32 %r3, %r0, 4; mov.u32 %r4, scratch;
          mad.lo.u32 %r4, %r1, 2, %r4; mad.lo.u32 %r4, %r2, 128, %r4; mad.lo.u32 %r4, %r3, 16, %r4;
          st.shared.b16 [%r4], %h0; bar.sync 0;
          mov.u64 %rd3, scratch; bfe.u64 %rd3, %rd3, 4, 14; or.b64 %rd3, %rd3, 0x80000;)",
                       part);
    }
    const unsigned size = register_size(operand);
    std::string code = formatted("mad.wide.u32 %rd2, %r0, {}, %rd0;", size * registers_of(operand));
    for (unsigned i = 0; i < registers_of(operand); ++i) {
      code += either("ld", "st", formatted(".global.b{}", 8 * size), register_name(operand, i),
                     formatted("[%rd2+{}]", (operand * part) + (std::size_t{i} * size)));
    }
    return code;
  }

  [[nodiscard]] std::string product() const {
    const std::string types = formatted("{}{}.{}.{}.{}", shape(), x_.saturates ? ".satfinite" : "",
                                        name_of(x_.d), name_of(x_.a), name_of(x_.b));
    if (x_.family == Family::wgmma) {
      return formatted(R"(wgmma.fence.sync.aligned;
          wgmma.mma_async.sync.aligned.{} {}, {}, %rd3, 1{}{};
          wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;)",
                       types, registers(3), registers(0), x_.d == Format::s32 ? "" : ", 1, 1",
                       size_of(0) == 2 ? ", 0" : "");
    }
    const bool is_wmma = x_.family == Family::wmma;
    return formatted(
        "{}.sync.aligned.row.col.{}.{} {}, {}, {}, {};", is_wmma ? "wmma.mma" : "mma",
        is_wmma && x_.a == Format::f16 ? formatted("{}.{}", shape(), name_of(x_.d)) : types,
        name_of(x_.c), registers(3), registers(0), registers(1), registers(2));
  }

  [[nodiscard]] std::string text() const {
    std::string code;
    for (unsigned operand = 0; operand < 4; ++operand)
      code += formatted(".reg .b{} %x{}_<8>;", 8 * register_size(operand), operand);
    return module_with(code + transfer(0) + transfer(1) + transfer(2) + product() + transfer(3));
  }

  Product x_;
  GlobalMemory memory_;
  Module module_;
  std::uint64_t buffer_;
};

}  // namespace samebits::emulator
