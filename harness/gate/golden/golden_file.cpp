#include "harness/gate/golden/golden_file.hpp"

#include <algorithm>
#include <optional>

#include "harness/core/sha256.hpp"
#include "harness/core/text.hpp"
#include "harness/files/hdf5/hdf5.hpp"

namespace samebits {
namespace {

using hdf5::Integers;

constexpr std::string_view format_name = "samebits-goldens";

std::string replaced(std::string text, char from, char to) {
  std::ranges::replace(text, from, to);
  return text;
}

template <class T>
const T& attribute(const hdf5::Attributes& attributes, std::string_view name) {
  const auto found = attributes.find(name);
  const T* const value = found == attributes.end() ? nullptr : std::get_if<T>(&found->second);
  if (value == nullptr) throw BadInput("the attribute '{}' is missing or of the wrong type", name);
  return *value;
}

Integers integers(const hdf5::Attributes& attributes, std::string_view name, std::size_t count) {
  const auto& values = attribute<Integers>(attributes, name);
  if (values.size() != count) throw BadInput("'{}' should hold {}", name, counted(count, "number"));
  return values;
}

hdf5::Dataset to_dataset(const Golden& golden) {
  const Answer& answer = golden.answer;
  hdf5::Dataset dataset{
      .dtype = answer.dtype,
      .bytes = golden.elements,
      .attributes = {{"dtype", std::string(name_of(answer.dtype))},
                     {"shape", answer.shape},
                     {"window", Integers{golden.window.first, golden.window.count}},
                     {"state_after", Integers{golden.seed, answer.offset_after}},
                     {"sha256", answer.sha256}}};
  if (!golden.unsure.empty()) dataset.attributes.emplace("unsure", golden.unsure);
  return dataset;
}

Golden from_dataset(const hdf5::Dataset& dataset) {
  const Integers window = integers(dataset.attributes, "window", 2);
  const Integers state = integers(dataset.attributes, "state_after", 2);
  const DType dtype = parse_dtype(attribute<std::string>(dataset.attributes, "dtype"));
  Golden golden{.answer = {.dtype = dtype,
                           .shape = attribute<Integers>(dataset.attributes, "shape"),
                           .offset_after = state[1],
                           .sha256 = attribute<std::string>(dataset.attributes, "sha256")},
                .window = {.first = window[0], .count = window[1]},
                .seed = state[0],
                .elements = dataset.bytes};
  if (dataset.attributes.contains("unsure"))
    golden.unsure = attribute<std::string>(dataset.attributes, "unsure");

  const std::size_t stored = stored_positions(golden.window.count, dtype).size();
  if (dataset.dtype != hdf5::stored_dtype(dtype) ||
      dataset.bytes.size() != stored * size_of(dtype)) {
    throw BadInput("expected {} of {}", counted(stored, "element"), name_of(dtype));
  }
  if (stored == golden.window.count && sha256(golden.elements) != golden.answer.sha256) {
    throw BadInput("the elements do not have the digest that is stored with them");
  }
  return golden;
}

std::string producer_of(const Family& family) {
  if (family.rules != user_kernel_rules && family.rules != program_rules)
    return "samebits scalar reference";
  return formatted("the {}, on the samebits PTX emulator", family.rules);
}

}  // namespace

void check_golden_format(std::uint64_t version) {
  if (version == 0) throw BadInput("there is no golden format version 0");
  if (version > golden_format_version) {
    throw NewerGoldenFormat(
        "golden format version {} is newer than this samebits, which reads up to version {}",
        version, golden_format_version);
  }
}

std::string encode_golden_file(const GoldenFile& file) {
  hdf5::File contents{
      .attributes = {{"format", std::string(format_name)},
                     {"format_version", Integers{golden_format_version}},
                     {"op", file.family.op},
                     {"rules", file.family.rules},
                     {"revision", Integers{static_cast<std::uint64_t>(file.revision)}},
                     {"produced_by", producer_of(file.family)}}};
  // A slash in a dataset's name would nest a group for each segment of the key.
  for (const auto& [key, golden] : file.goldens) {
    contents.datasets.emplace(replaced(key, '/', ' '), to_dataset(golden));
  }
  return hdf5::encode(contents);
}

GoldenFile decode_golden_file(std::string_view image) {
  const hdf5::Attributes header = hdf5::decode_attributes(image);
  if (attribute<std::string>(header, "format") != format_name) {
    throw BadInput("this is not a golden file");
  }
  check_golden_format(integers(header, "format_version", 1)[0]);

  GoldenFile file{.family = {.op = attribute<std::string>(header, "op"),
                             .rules = attribute<std::string>(header, "rules")},
                  .revision = static_cast<int>(integers(header, "revision", 1)[0])};
  for (const auto& [name, dataset] : hdf5::decode(image).datasets) {
    try {
      file.goldens.emplace(replaced(name, ' ', '/'), from_dataset(dataset));
    } catch (const BadInput& error) {
      throw BadInput("{}: {}", quote(name), error.what());
    }
  }
  return file;
}

}  // namespace samebits
