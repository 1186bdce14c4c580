#include "harness/explain/diagnose/file_diff.hpp"

#include <algorithm>
#include <map>

#include "harness/core/error.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

/// Raw bytes have no shape of their own, so they take the other side's if it fits.
InputPointer shaped_like(const InputPointer& input, bool is_raw, const Input& other) {
  if (!is_raw || input->whole().count != other.whole().count) return input;
  return std::make_shared<const Input>(Input{input->name, input->dtype, other.shape, input->read});
}

TensorDiff diff_tensors(const TensorFile& left_file, const StoredTensor& left,
                        const TensorFile& right_file, const StoredTensor& right,
                        const DiffRequest& request) {
  InputPointer a = left_file.open(left);
  const InputPointer b = shaped_like(right_file.open(right), right_file.is_raw, *a);
  a = shaped_like(a, left_file.is_raw, *b);
  const auto side = [](const StoredTensor& stored, const Input& input) {
    return TensorDiff::Side{
        stored.foreign_dtype.empty() ? std::string(name_of(input.dtype)) : stored.foreign_dtype,
        input.shape};
  };
  TensorDiff diff{.key = left.key, .sides = {side(left, *a), side(right, *b)}, .dtype = a->dtype};
  if (diff.sides[0].dtype != diff.sides[1].dtype || a->shape != b->shape) {
    diff.cause = diff.sides[0].dtype != diff.sides[1].dtype ? "dtype" : "shape";
    return diff;
  }
  diff.differences = find_differences(
      *a, *b,
      {.in_order = left.is_sequential || right.is_sequential, .with_map = request.with_maps});
  diff.cause = apparent_cause(*diff.differences, a->dtype, a->whole().count);
  if (!request.belief || diff.is_equal()) return diff;

  diff.explanation = explain(fitted_to(*request.belief, *a), a, b);
  if (!diff.explanation->cause.empty()) diff.cause = diff.explanation->cause;
  return diff;
}

}  // namespace

bool FileDiff::differs() const {
  return !only_in[0].empty() || !only_in[1].empty() ||
         !std::ranges::all_of(unequal, &TensorDiff::is_equal);
}

FileDiff diff_files(const TensorFile& left, const TensorFile& right, const DiffRequest& request) {
  if (left.tensors.size() == 1 && right.tensors.size() == 1) {
    return {.unequal = {diff_tensors(left, left.tensors[0], right, right.tensors[0], request)},
            .compared = 1};
  }
  const TensorFile& many = left.tensors.size() > 1 ? left : right;
  if (left.tensors[0].key.empty() != right.tensors[0].key.empty()) {
    throw BadInput("{} holds {}: pick one, as in {}", quote_path(many.path),
                   counted(many.tensors.size(), "tensor"), many.name_of(many.tensors[0]));
  }

  FileDiff result;
  std::map<std::string_view, const StoredTensor*> unmatched;
  for (const StoredTensor& tensor : right.tensors) unmatched[tensor.key] = &tensor;
  for (const StoredTensor& tensor : left.tensors) {
    const auto partner = unmatched.extract(tensor.key);
    if (!partner) {
      result.only_in[0].push_back(tensor.key);
      continue;
    }
    try {
      TensorDiff diff =
          diff_tensors(left, tensor, right, *partner.mapped(), {.with_maps = request.with_maps});
      ++result.compared;
      if (!diff.is_equal()) result.unequal.push_back(std::move(diff));
    } catch (const BadInput& error) {
      result.unreadable.emplace_back(error.what());
    }
  }
  for (const auto& [key, tensor] : unmatched) result.only_in[1].emplace_back(key);
  if (!request.belief || result.unequal.empty()) return result;

  // One call can explain one tensor.
  const auto first_unequal = [&](const TensorFile& file) -> const StoredTensor& {
    return *std::ranges::find(file.tensors, result.unequal[0].key, &StoredTensor::key);
  };
  if (result.unequal.size() > 1) {
    throw BadInput("{} differ, and --op explains one: pick one, as in {}",
                   counted(result.unequal.size(), "tensor"), left.name_of(first_unequal(left)));
  }
  result.unequal[0] = diff_tensors(left, first_unequal(left), right, first_unequal(right), request);
  return result;
}

}  // namespace samebits
