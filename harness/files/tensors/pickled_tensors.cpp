#include "harness/files/tensors/pickled_tensors.hpp"

#include <algorithm>
#include <unordered_set>

#include "harness/core/error.hpp"
#include "harness/core/text.hpp"
#include "harness/files/tensors/npy.hpp"

namespace samebits {
namespace {

using ValueKind = PickleValue::Kind;

constexpr std::size_t deepest_nesting = 200;
constexpr std::size_t longest_key = 1 << 14;

const PickleValue& item_of(const PickleValue* sequence, std::size_t index) {
  if (sequence == nullptr || index >= sequence->items.size())
    throw BadInput("its arguments are incomplete");
  return *sequence->items[index];
}

std::uint64_t count_of(const PickleValue& value) {
  if (value.kind != ValueKind::integer || value.integer < 0)
    throw BadInput("a size, a stride or an offset is negative, or is no integer");
  return static_cast<std::uint64_t>(value.integer);
}

Shape counts_of(const PickleValue& sequence) {
  if (sequence.kind != ValueKind::sequence || sequence.items.size() > most_dimensions) {
    throw BadInput("a shape must be a list of at most {} sizes", most_dimensions);
  }
  Shape counts;
  for (const PickleValue* item : sequence.items) counts.push_back(count_of(*item));
  return counts;
}

/// Without its module, which has changed between releases of NumPy and of Paddle.
std::string_view function_of(const PickleValue* callee) {
  if (callee == nullptr || callee->kind != ValueKind::global) return {};
  return std::string_view(callee->text).substr(callee->text.rfind('.') + 1);
}

/// Protocol 2 has no bytes, and writes them as the UTF-8 of their Latin-1 reading.
Region from_latin1(const Region& utf8) {
  require_memory(2 * utf8.size(), "a pickled array");
  const std::string text = utf8.text(0, utf8.size());
  std::string bytes;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto lead = static_cast<unsigned char>(text[i]);
    bytes += static_cast<char>(lead < 0x80 ? lead : (lead << 6) | (text[++i] & 0x3F));
    if (i == text.size()) break;
  }
  return Region::of_text(std::move(bytes));
}

class PickleWalker {
 public:
  explicit PickleWalker(const PickleSurroundings& surroundings) : around_(surroundings) {}

  void walk(const PickleValue& value, const std::string& key) {
    if (++visits_ > most_visits_) throw BadInput("its pickle repeats its parts too often");
    if (value.items.empty() && value.entries.empty() && value.kind != ValueKind::call) return;
    if (ancestors_.size() == deepest_nesting || key.size() > longest_key) {
      throw BadInput("it is nested too deeply: the limit is {} levels, and {} bytes of key",
                     deepest_nesting, grouped(longest_key));
    }
    if (barren_.contains(&value) || !ancestors_.insert(&value).second) return;
    const std::size_t found_before = found();
    if (!take(value, key)) walk_parts(value, key);
    if (found() == found_before) barren_.insert(&value);
    ancestors_.erase(&value);
  }

  PickledContents contents;

 private:
  [[nodiscard]] std::size_t found() const {
    return contents.tensors.size() + contents.paddle_states.size();
  }

  /// The parts of an object of an unknown class are searched like any others.
  void walk_parts(const PickleValue& value, const std::string& key) {
    const auto below = [&](const std::string& name) {
      return key.empty() ? name : key + '/' + name;
    };
    for (std::size_t i = 0; i < value.items.size(); ++i)
      walk(*value.items[i], below(std::to_string(i)));
    for (std::size_t i = 0; i + 1 < value.entries.size(); i += 2) {
      const PickleValue& name = *value.entries[i];
      std::string text = name.kind == ValueKind::integer ? std::to_string(name.integer) : name.text;
      if (name.kind != ValueKind::integer && name.kind != ValueKind::text)
        text = formatted("#{}", i / 2);
      walk(*value.entries[i + 1], below(text));
    }
    for (const PickleValue* part : {value.arguments, value.state}) {
      if (part != nullptr) walk(*part, key);
    }
  }

  /// Returns whether the value is one of the things that are looked for.
  bool take(const PickleValue& value, const std::string& key) {
    std::string_view function = function_of(value.callee);
    const PickleValue* arguments = value.arguments;
    try {
      if (function == "_rebuild_from_type_v2") {  // a subclass of Tensor
        function = function_of(&item_of(arguments, 0));
        arguments = &item_of(arguments, 2);
      }
      if (function.starts_with("_rebuild_parameter")) {
        walk(item_of(arguments, 0), key);
      } else if (function.starts_with("_rebuild_tensor")) {
        take_tensor(arguments, function == "_rebuild_tensor_v3", key);
      } else if (function == "_rebuild_qtensor") {
        add_tensor(contents.tensors, unreadable_tensor(key, "quantised tensors are not read"));
      } else if (function == "_reconstruct" && value.state != nullptr &&
                 value.state->items.size() == 5) {
        const PickleValue* const state = value.state;
        return take_array(item_of(state, 4), item_of(state, 2), item_of(state, 1),
                          item_of(state, 3).integer != 0, key);
      } else if (function == "_frombuffer") {
        return take_array(item_of(arguments, 0), item_of(arguments, 1), item_of(arguments, 2),
                          item_of(arguments, 3).text == "F", key);
      } else if (function == "GeneratorState") {
        take_paddle_state(value.state, key);
      } else {
        return false;
      }
    } catch (const BadInput& error) {
      throw BadInput("{}: {}", key.empty() ? "its tensor" : quote(key), error.what());
    }
    return true;
  }

  void take_tensor(const PickleValue* arguments, bool names_dtype, const std::string& key) {
    const PickleValue& storage = item_of(arguments, 0);
    const std::size_t flags_at = names_dtype ? 7 : 6;
    if (arguments->items.size() > flags_at && !arguments->items[flags_at]->entries.empty()) {
      return add_tensor(
          contents.tensors,
          unreadable_tensor(key, "a lazily conjugated or negated view is not read; save a clone"));
    }
    Region data;
    ElementType type;
    if (storage.kind == ValueKind::persistent) {
      type = torch_element_type(item_of(storage.arguments, 1));
      data = around_.storage(item_of(storage.arguments, 2).text);
    } else if (function_of(storage.callee) == "_load_from_bytes" && around_.nested_storage) {
      std::tie(data, type) = around_.nested_storage(bytes_in(item_of(storage.arguments, 0)));
    } else {
      throw BadInput("its storage is of an unknown kind");
    }
    if (names_dtype) type = torch_element_type(item_of(arguments, 6));
    type.is_big_endian = around_.is_big_endian;

    const std::uint64_t offset = count_of(item_of(arguments, 1));
    const Shape shape = counts_of(item_of(arguments, 2));
    const Shape strides = counts_of(item_of(arguments, 3));
    const bool is_empty = std::ranges::count(shape, 0) > 0;
    if (strides.size() != shape.size() || (!is_empty && offset > data.size() / type.size()))
      throw BadInput("it does not fit its storage");
    const std::uint64_t start = is_empty ? 0 : offset * type.size();
    add_tensor(contents.tensors,
               stored_tensor(key, data.part(start, data.size() - start), type, shape, strides));

    if (storage.kind != ValueKind::persistent) return;
    if (shape != Shape{data.size()} || strides != Shape{1}) {
      contents.storage_views.insert(item_of(storage.arguments, 2).text);
    } else {
      contents.resizable[key] = {
          item_of(storage.arguments, 2).text,
          {item_of(storage.arguments, 4).place, item_of(&item_of(arguments, 2), 0).place}};
    }
  }

  bool take_array(const PickleValue& data, const PickleValue& dtype, const PickleValue& sizes,
                  bool is_fortran, const std::string& key) {
    const std::string& code = item_of(dtype.arguments, 0).text;
    if (code.find_first_of("biufc") != 0 && code != "V2") return false;  // texts, dates or objects
    const Shape shape = counts_of(sizes);
    add_tensor(
        contents.tensors,
        stored_tensor(key, bytes_in(data), numpy_element_type(item_of(dtype.state, 1).text + code),
                      shape, is_fortran ? column_major_strides(shape) : Shape{}));
    return true;
  }

  void take_paddle_state(const PickleValue* state, const std::string& key) {
    if (state == nullptr || state->items.size() != 3 ||
        contents.paddle_states.size() == most_keys) {
      throw BadInput("expected a generator state of a device, a seed and an offset");
    }
    const auto number = [&](std::size_t index) {
      return static_cast<std::uint64_t>(state->items[index]->integer);
    };
    contents.paddle_states.emplace_back(
        key, SavedState{StateFormat::paddle, {number(1), number(2)}, state->items[0]->integer});
  }

  [[nodiscard]] Region bytes_in(const PickleValue& value) const {
    const bool is_encoded = function_of(value.callee) == "encode";
    const Window place = is_encoded ? item_of(value.arguments, 0).place : value.place;
    const Region region = around_.pickle.part(place.first, place.count);
    return is_encoded ? from_latin1(region) : region;
  }

  const PickleSurroundings& around_;
  std::unordered_set<const PickleValue*> ancestors_;
  std::unordered_set<const PickleValue*> barren_;  ///< searched once, with nothing found
  std::size_t visits_ = 0;

  /// Parts that refer to each other can make a few bytes stand for any number of keys.
  std::size_t most_visits_ =
      std::min(2 * Pickle::most_values, 10'000 + (16 * around_.pickle.size()));
};

}  // namespace

ElementType torch_element_type(const PickleValue& global) {
  std::string name = lowercase(function_of(&global));
  if (name.ends_with("storage")) name.resize(name.size() - 7);
  const std::map<std::string_view, DType> old_names{
      {"byte", DType::u8}, {"untyped", DType::u8}, {"char", DType::i8},  {"short", DType::i16},
      {"int", DType::i32}, {"long", DType::i64},   {"float", DType::f32}};
  if (old_names.contains(name)) return {old_names.at(name)};
  if (const std::optional<DType> dtype = find_dtype(name)) return {*dtype};
  if (name == "complexfloat") return {DType::f32, 2, "complex64"};
  if (name == "complexdouble") return {DType::f64, 2, "complex128"};
  if (name == "complex32") return {DType::f16, 2, name};
  if (name == "qint32") return {DType::i32, 1, name};
  if (name.starts_with("float8") || name.starts_with("float4") || name.starts_with('q'))
    return {.foreign_name = name};
  throw BadInput("its dtype {} is not supported", quote(global.text));
}

PickledContents find_pickled_tensors(const PickleValue& root,
                                     const PickleSurroundings& surroundings) {
  PickleWalker walker(surroundings);
  walker.walk(root, "");
  return std::move(walker.contents);
}

}  // namespace samebits
