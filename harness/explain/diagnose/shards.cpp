#include "harness/explain/diagnose/shards.hpp"

#include <algorithm>
#include <map>

#include "harness/core/error.hpp"
#include "harness/core/text.hpp"
#include "harness/explain/diagnose/differences.hpp"

namespace samebits {
namespace {

struct Piece {
  const TensorFile* file;
  const StoredTensor* tensor;
};

/// Each shard gives a run of `lengths[i]` elements, in turn, to every round of the whole.
Bytes read_joined(const std::vector<InputPointer>& inputs, const Shape& lengths,
                  std::uint64_t round, Window window) {
  const std::size_t size = size_of(inputs[0]->dtype);
  Bytes bytes(window.count * size);
  std::uint64_t start = 0;  // of this shard's run, within a round
  for (std::size_t shard = 0; shard < inputs.size() && window.count > 0;
       start += lengths[shard++]) {
    const std::uint64_t length = lengths[shard];
    const auto own_elements_before = [&](std::uint64_t index) {
      return (index / round * length) +
             std::min(index % round - std::min(index % round, start), length);
    };
    const std::uint64_t first = own_elements_before(window.first);
    const Bytes own = inputs[shard]->read({first, own_elements_before(window.end()) - first});
    for (std::uint64_t done = 0; done < own.size() / size;) {
      const std::uint64_t index = first + done;
      const std::uint64_t count = std::min(length - (index % length), (own.size() / size) - done);
      std::memcpy(
          &bytes[((index / length * round) + start + (index % length) - window.first) * size],
          &own[done * size], count * size);
      done += count;
    }
  }
  return bytes;
}

std::size_t joining_axis(const Shape& whole, const Shape& shard, std::optional<std::int64_t> axis) {
  const auto rank = std::ssize(shard);
  if (!axis)
    axis = whole.size() == shard.size() && whole != shard
               ? std::ranges::mismatch(shard, whole).in1 - shard.begin()
               : 0;
  if (*axis < -rank || *axis >= rank)
    throw BadInput("shards of shape {} have no axis {}", to_text(shard), *axis);
  return static_cast<std::size_t>(*axis < 0 ? *axis + rank : *axis);
}

StoredTensor joined(const std::vector<Piece>& pieces, const Shape& whole,
                    std::optional<std::int64_t> chosen_axis) {
  StoredTensor result = *pieces[0].tensor;
  const std::size_t axis = joining_axis(whole, result.shape, chosen_axis);
  result.shape[axis] = 0;
  Shape lengths;
  for (const auto& [file, tensor] : pieces) {
    Shape fitting = result.shape;
    if (tensor->shape.size() == fitting.size()) fitting[axis] = tensor->shape[axis];
    if (tensor->dtype != result.dtype || tensor->shape != fitting) {
      throw BadInput("{} is {} {}, which does not join the first shard along axis {}",
                     file->name_of(*tensor), name_of(tensor->dtype), to_text(tensor->shape), axis);
    }
    result.shape[axis] += tensor->shape[axis];
    result.is_sequential |= tensor->is_sequential;
    lengths.push_back(element_count(
        {fitting.begin() + static_cast<std::int64_t>(axis), fitting.end()}, result.dtype));
  }
  const std::uint64_t round = element_count(
      {result.shape.begin() + static_cast<std::int64_t>(axis), result.shape.end()}, result.dtype);
  result.open = [=, dtype = result.dtype, shape = result.shape] {
    std::vector<InputPointer> inputs;
    inputs.reserve(pieces.size());
    for (const auto& [file, tensor] : pieces) inputs.push_back(file->open(*tensor));
    return std::make_shared<const Input>(Input{"", dtype, shape, [=](Window window) {
                                                 return read_joined(inputs, lengths, round, window);
                                               }});
  };
  return result;
}

}  // namespace

TensorFile join_shards(const TensorFile& whole, std::span<const TensorFile> shards,
                       std::optional<std::int64_t> axis) {
  const bool is_lone =
      whole.tensors.size() == 1 && std::ranges::all_of(shards, [](const TensorFile& shard) {
        return shard.tensors.size() == 1;
      });
  std::map<std::string, std::vector<Piece>> by_key;
  for (const TensorFile& shard : shards) {
    for (const StoredTensor& tensor : shard.tensors)
      by_key[is_lone ? whole.tensors[0].key : tensor.key].push_back({&shard, &tensor});
  }
  std::map<std::string, Shape> shapes;
  for (const StoredTensor& tensor : whole.tensors) shapes[tensor.key] = tensor.shape;

  TensorFile result{.path = "the shards", .is_raw = shards[0].is_raw};
  for (const auto& [key, pieces] : by_key) {
    const Shape& shape = shapes[key];
    const auto is_whole = [&](const Piece& piece) { return piece.tensor->shape == shape; };
    if (is_lone || !std::ranges::all_of(pieces, is_whole)) {
      result.tensors.push_back(joined(pieces, shape, axis));
      result.tensors.back().key = key;
      continue;
    }
    // Every rank has all of it, so the copy to compare is one that differs from the first, if any
    // does.
    const auto differs = [&](const Piece& piece) {
      return piece.tensor->dtype != pieces[0].tensor->dtype ||
             find_differences(*piece.file->open(*piece.tensor),
                              *whole.open(*std::ranges::find(whole.tensors, piece.tensor->key,
                                                             &StoredTensor::key)))
                     .count > 0;
    };
    const bool is_in_whole =
        std::ranges::count(whole.tensors, key, &StoredTensor::key) > 0 &&
        std::ranges::find(whole.tensors, key, &StoredTensor::key)->dtype == pieces[0].tensor->dtype;
    const auto odd = is_in_whole ? std::ranges::find_if(pieces, differs) : pieces.end();
    result.tensors.push_back(*(odd != pieces.end() ? *odd : pieces[0]).tensor);
  }
  return result;
}

}  // namespace samebits
