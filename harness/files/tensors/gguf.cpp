// A GGUF file has a header, metadata, a list of tensors, and then their elements, aligned. The
// codes and block sizes are those of ggml's `gguf` package, release 0.19.
#include "harness/files/tensors/gguf.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "harness/core/error.hpp"
#include "harness/core/sha256.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

struct GgmlType {
  std::uint64_t code;
  std::string_view name;
  std::uint64_t block_elements;
  std::uint64_t block_bytes;
};

// clang-format off
constexpr auto ggml_types = std::to_array<GgmlType>({
    {0, "f32", 1, 4},         {1, "f16", 1, 2},         {2, "Q4_0", 32, 18},
    {3, "Q4_1", 32, 20},      {6, "Q5_0", 32, 22},      {7, "Q5_1", 32, 24},
    {8, "Q8_0", 32, 34},      {10, "Q2_K", 256, 84},    {11, "Q3_K", 256, 110},
    {12, "Q4_K", 256, 144},   {13, "Q5_K", 256, 176},   {14, "Q6_K", 256, 210},
    {15, "Q8_K", 256, 292},   {16, "IQ2_XXS", 256, 66}, {17, "IQ2_XS", 256, 74},
    {18, "IQ3_XXS", 256, 98}, {19, "IQ1_S", 256, 50},   {20, "IQ4_NL", 32, 18},
    {21, "IQ3_S", 256, 110},  {22, "IQ2_S", 256, 82},   {23, "IQ4_XS", 256, 136},
    {24, "i8", 1, 1},         {25, "i16", 1, 2},        {26, "i32", 1, 4},
    {27, "i64", 1, 8},        {28, "f64", 1, 8},        {29, "IQ1_M", 256, 56},
    {30, "bf16", 1, 2},       {34, "TQ1_0", 256, 54},   {35, "TQ2_0", 256, 66},
    {39, "MXFP4", 32, 17},    {40, "NVFP4", 64, 36},    {41, "Q1_0", 128, 18},
});
// clang-format on

constexpr std::uint64_t gguf_string = 8;
constexpr std::uint64_t gguf_array = 9;
constexpr std::uint64_t max_gguf_name_bytes = 65535;
constexpr unsigned max_gguf_nesting = 8;

DType gguf_number_type(std::uint64_t code) {
  constexpr std::array dtypes{DType::u8,  DType::i8,  DType::u16, DType::i16,
                              DType::u32, DType::i32, DType::f32, DType::boolean,
                              DType::u64, DType::i64, DType::f64};
  const std::uint64_t index = code > gguf_array ? code - 2 : code;
  if (index >= dtypes.size()) throw BadInput("its metadata has the unknown type {}", code);
  return dtypes.at(index);
}

struct GgufTensor {
  std::string name;
  Shape shape;
  std::uint64_t type;
  std::uint64_t offset;
};

class GgufReader {
 public:
  GgufReader(const Region& file, Contents& contents) : file_(file), contents_(contents) {}

  void read() {
    take(gguf_magic.size());
    if (const std::uint64_t version = number(4); version != 2 && version != 3)
      throw BadInput("only little-endian GGUF of version 2 or 3 is read");
    const std::uint64_t tensor_count = number(8);
    const std::uint64_t value_count = number(8);
    if (std::max(tensor_count, value_count) > max_keys)
      throw BadInput("it has too many entries: the limit is {}", grouped(max_keys));
    for (std::uint64_t i = 0; i < value_count; ++i) read_metadata();
    std::vector<GgufTensor> tensors;
    while (tensors.size() < tensor_count) tensors.push_back(read_tensor_entry());

    claimed_.push_back({.first = 0, .count = position_});
    const std::uint64_t start =
        std::min(ceil_div(position_, alignment_) * alignment_, file_.size());
    for (const GgufTensor& tensor : tensors) add(tensor, start);
    contents_.add_unclaimed(file_, claimed_, "tensors", alignment_);
  }

 private:
  Region take(std::uint64_t bytes) {
    Region part = file_.part(position_, bytes);
    position_ += bytes;
    return part;
  }

  std::uint64_t number(std::size_t bytes) { return take(bytes).number(0, bytes); }

  std::string name() {
    const Region bytes = take(number(8));
    if (bytes.size() > max_gguf_name_bytes)
      throw BadInput("a name is longer than the limit of {} bytes", grouped(max_gguf_name_bytes));
    return bytes.head(max_gguf_name_bytes);
  }

  /// Returns the number of items.
  std::uint64_t skip_array(unsigned depth) {
    if (depth == max_gguf_nesting)
      throw BadInput("it is nested too deeply: the limit is {} levels", max_gguf_nesting);
    const std::uint64_t type = number(4);
    const std::uint64_t count = number(8);
    if (type == gguf_array) {
      for (std::uint64_t i = 0; i < count; ++i) skip_array(depth + 1);
    } else if (type == gguf_string) {
      for (std::uint64_t i = 0; i < count; ++i) take(number(8));
    } else {
      take(stored_size({gguf_number_type(type)}, {count}));
    }
    return count;
  }

  void read_metadata() {
    const std::string key = name();
    const std::uint64_t type = number(4);
    if (type == gguf_string) return contents_.add_value({key, string_text(take(number(8)))});
    if (type == gguf_array) {
      const std::uint64_t start = position_;
      const std::uint64_t count = skip_array(0);
      Sha256 digest;
      file_.part(start, position_ - start).stream([&](auto piece) { digest.add(piece); });
      return contents_.add_value(
          {key, formatted("{} with SHA-256 {}", counted(count, "item"), digest.finish()),
           PlainValue::Counts::if_in_both});
    }
    const DType dtype = gguf_number_type(type);
    const std::uint64_t bits = number(size_of(dtype));
    contents_.add_value({key, number_text(bits, dtype)});
    if (key != "general.alignment") return;
    if (dtype != DType::u32 || bits == 0) throw BadInput("its general.alignment is damaged");
    alignment_ = bits;
  }

  GgufTensor read_tensor_entry() {
    GgufTensor tensor{.name = name()};
    const std::uint64_t rank = number(4);
    if (rank > max_dimensions)
      throw BadInput("a shape must be a list of at most {} sizes", max_dimensions);
    tensor.shape.resize(rank);
    // GGUF lists the fastest axis first.
    std::generate(tensor.shape.rbegin(), tensor.shape.rend(), [&] { return number(8); });
    tensor.type = number(4);
    tensor.offset = number(8);
    return tensor;
  }

  void add(const GgufTensor& tensor, std::uint64_t data_start) {
    const auto* const known = std::ranges::find(ggml_types, tensor.type, &GgmlType::code);
    if (known == ggml_types.end()) {
      // Its size is unknown, so its elements stay unclaimed, and are compared as bytes.
      return contents_.add_value({tensor.name,
                                  formatted("ggml type {}, shape {}, at offset {}", tensor.type,
                                            to_text(tensor.shape), tensor.offset),
                                  PlainValue::Counts::always});
    }
    Shape shape = tensor.shape;
    ElementType type{.parts = known->block_bytes, .foreign_name = std::string(known->name)};
    if (known->block_elements == 1) {
      type = {parse_dtype(known->name)};
    } else if (shape.empty() || shape.back() % known->block_elements != 0) {
      throw BadInput("the rows of {} are no whole number of blocks", quote(tensor.name));
    } else {
      shape.back() /= known->block_elements;
    }
    const Region data = file_.part(data_start, file_.size() - data_start)
                            .part(tensor.offset, stored_size(type, shape));
    contents_.add_tensor(stored_tensor(tensor.name, data, type, shape));
    claimed_.push_back({.first = data_start + tensor.offset, .count = data.size()});
  }

  const Region& file_;
  Contents& contents_;
  std::uint64_t position_ = 0;
  std::uint64_t alignment_ = 32;
  std::vector<Window> claimed_;
};

}  // namespace

void read_gguf(const Region& file, Contents& contents) { GgufReader(file, contents).read(); }

}  // namespace samebits
