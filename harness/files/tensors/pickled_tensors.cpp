// The walk is depth first. A call that rebuilds a known kind of tensor becomes that tensor, and
// its other arguments are walked too. Any other call is an object: its class becomes a plain value,
// and its arguments and state are walked. Every leaf therefore ends up in the Contents, and an
// unknown kind of array is still compared, as the bytes that it was pickled with.
#include "harness/files/tensors/pickled_tensors.hpp"

#include <algorithm>
#include <tuple>
#include <unordered_map>

#include "harness/core/error.hpp"
#include "harness/core/text.hpp"
#include "harness/files/tensors/numpy_types.hpp"
#include "harness/files/tensors/pickled_arrays.hpp"

namespace samebits {
namespace {

constexpr std::size_t max_pickle_depth = 200;
constexpr std::size_t max_key_bytes = 1 << 14;

class PickleWalker {
 public:
  using Counts = PlainValue::Counts;

  PickleWalker(const Pickle& pickle, const PickleSurroundings& surroundings, Contents& contents)
      : around_(surroundings),
        contents_(contents),
        max_visits_(std::min(2 * Pickle::max_values, 10'000 + (16 * pickle.size()))) {}

  /// `counts` is given to the plain values that are found.
  void walk(const PickleValue& value, const std::string& key, Counts counts) {
    if (++visits_ > max_visits_) throw BadInput("its pickle repeats its parts too often");
    if (ancestors_.size() > max_pickle_depth || key.size() > max_key_bytes) {
      throw BadInput("it is nested too deeply: the limit is {} levels, and {} bytes of key",
                     max_pickle_depth, grouped(max_key_bytes));
    }
    if (counts != Counts::never) ++counted_visits_;
    if (std::optional<std::string> text = text_of(value))
      return contents_.add_value({key, *std::move(text), counts});
    if (is_bytes(value)) return add_bytes(value, key);
    if (const auto cycle = ancestors_.find(&value); cycle != ancestors_.end())
      return contents_.add_value({key, formatted("the object at level {}", cycle->second), counts});
    if (const auto seen = tensorless_.find(&value);
        seen != tensorless_.end() && counts == Counts::never && visits_ > max_visits_ / 2)
      return contents_.add_value({key, formatted("shared object {}", seen->second)});

    const std::size_t found_before = found();
    ancestors_.emplace(&value, ancestors_.size());
    if (!take_torch(value, key, counts) && !take_numpy(value, key, counts) &&
        !take_paddle_state(value, key))
      walk_object(value, key, counts);
    ancestors_.erase(&value);
    if (found() == found_before) tensorless_.emplace(&value, tensorless_.size());
  }

  StorageUses uses;

 private:
  using Kind = PickleValue::Kind;

  [[nodiscard]] std::size_t found() const {
    return contents_.tensors.size() + contents_.paddle_states.size();
  }

  /// A long text is digested once, however often the pickle refers to it.
  std::optional<std::string> text_of(const PickleValue& value) {
    if (value.place.count < 256) return scalar_text(value, around_.pickle);
    const auto [entry, is_new] = long_texts_.try_emplace(&value);
    if (is_new) entry->second = scalar_text(value, around_.pickle);
    return entry->second;
  }

  void add_bytes(const PickleValue& value, const std::string& key) {
    const auto [entry, is_new] = decoded_bytes_.try_emplace(&value);
    if (is_new) entry->second = bytes_in(value, around_.pickle);
    contents_.add_bytes(key, entry->second);
  }

  void walk_items(const PickleValue& value, const std::string& key, Counts counts, bool is_set) {
    std::vector<const PickleValue*> items = value.items;
    if (is_set) {  // the order of a set's strings changes from one process to the next
      std::ranges::stable_sort(items, [](const PickleValue* a, const PickleValue* b) {
        return std::tie(a->text, a->integer) < std::tie(b->text, b->integer);
      });
    }
    for (std::size_t i = 0; i < items.size(); ++i)
      walk(*items[i], key_below(key, std::to_string(i)), counts);
  }

  void walk_entries(const PickleValue& value, const std::string& key, Counts counts) {
    const auto below = [&](const std::string& name) {
      return key.empty() ? name : key + '/' + name;
    };
    for (std::size_t i = 0; i + 1 < value.entries.size(); i += 2) {
      const PickleValue& name = *value.entries[i];
      const PickleValue& member = *value.entries[i + 1];
      if (name.kind == Kind::integer || name.kind == Kind::boolean) {
        walk(member, below(std::to_string(name.integer)), counts);
      } else if (name.kind == Kind::text && name.text.size() >= name.place.count) {
        walk(member, below(name.text), counts);
      } else {
        // Such entries are paired by position, so the key of one that holds data must agree too.
        const std::string position = below(formatted("#{}", i / 2));
        const std::size_t data_before = found() + counted_visits_;
        walk(member, position, counts);
        const bool holds_data = found() + counted_visits_ > data_before;
        walk(name, position + std::string(dict_key_level),
             holds_data ? std::max(counts, Counts::as_label) : counts);
      }
    }
  }

  /// The tensors from `first` on belong to the one before them, so FILE:KEY picks them with it.
  void mark_auxiliary(std::size_t first) {
    for (StoredTensor& tensor : std::span(contents_.tensors).subspan(first))
      tensor.is_auxiliary = true;
  }

  /// Walks the items of a sequence from `first` on, without their positions in the key.
  void walk_rest(const PickleValue* sequence, std::size_t first, const std::string& key,
                 Counts counts) {
    for (std::size_t i = first; sequence != nullptr && i < sequence->items.size(); ++i)
      walk_part(sequence->items[i], key, counts);
  }

  /// Walks a state or a tuple of arguments, unless there is nothing in it.
  void walk_part(const PickleValue* part, const std::string& key, Counts counts) {
    if (part != nullptr && part->kind != Kind::none && !is_empty_container(*part))
      walk(*part, key, counts);
  }

  static bool is_empty_container(const PickleValue& value) {
    const bool is_container =
        value.kind == Kind::sequence || value.kind == Kind::set || value.kind == Kind::dictionary ||
        (is_ordered_dict(value) && value.arguments->items.empty() && value.state == nullptr);
    return is_container && value.items.empty() && value.entries.empty();
  }

  static bool is_ordered_dict(const PickleValue& value) {
    return value.callee != nullptr && value.callee->text == "collections.OrderedDict";
  }

  /// A tensor that has attributes is rebuilt through a second call, which names the first.
  static bool is_meta_tensor(const PickleValue& value) {
    std::string_view function = function_of(value.callee);
    if (function == "_rebuild_from_type_v2" && !value.arguments->items.empty())
      function = function_of(value.arguments->items[0]);
    return function.starts_with("_rebuild_meta_tensor");
  }

  void walk_object(const PickleValue& value, const std::string& key, Counts counts) {
    if (is_empty_container(value)) return contents_.add_value({key, "empty", counts});
    if (std::optional<std::string> date = date_text(value, around_.pickle)) {
      contents_.add_value({key, *std::move(date), counts});
      walk_rest(value.arguments, 1, key_below(key, "tzinfo"), counts);
      return walk_part(value.state, key, counts);
    }
    const std::string_view function = function_of(value.callee);
    if ((function == "set" || function == "frozenset") && value.arguments->items.size() == 1 &&
        value.arguments->items[0]->kind == Kind::sequence && value.state == nullptr)
      return walk_items(*value.arguments->items[0], key, counts, true);
    // The numbers in these are elements, or a tensor's size and layout.
    if (function == "array" || function == "_rebuild_sparse_tensor") counts = Counts::always;
    if (is_meta_tensor(value)) {
      counts = std::max(counts, Counts::as_label);
      contents_.add_value({key, std::string(meta_tensor_text), counts});
    }
    if (value.callee != nullptr && !is_ordered_dict(value))
      walk(*value.callee, key_below(key, "(class)"), counts);
    walk_items(value, key, counts, value.kind == Kind::set);
    walk_entries(value, key, counts);
    walk_part(value.arguments, key, counts);
    walk_part(value.state, key, counts);
  }

  /// Each take_ function returns whether the value was of its kind.
  bool take_torch(const PickleValue& value, const std::string& key, Counts counts) {
    if (is_storage(value)) {
      contents_.try_tensor(key, [&] {
        const auto [data, type] = storage_of(value);
        if (value.kind == Kind::persistent) uses.viewed.insert(item_of(value.arguments, 2).text);
        return stored_tensor(key, data, type, {data.size() / type.size()});
      });
      return true;
    }
    std::string_view function = function_of(value.callee);
    const PickleValue* arguments = value.arguments;
    const bool is_subclass = function == "_rebuild_from_type_v2" && arguments->items.size() == 4;
    if (is_subclass) {
      function = function_of(arguments->items[0]);
      arguments = arguments->items[2];
    }
    std::size_t first_attribute = contents_.tensors.size() + 1;
    if (function.starts_with("_rebuild_parameter") && !arguments->items.empty()) {
      walk(*arguments->items[0], key, counts);
      first_attribute = contents_.tensors.size();
      walk_rest(arguments, 2, key, counts);  // hooks, and attributes
    } else if (function.starts_with("_rebuild_tensor")) {
      contents_.try_tensor(key, [&] { return torch_tensor(*arguments, function, key); });
    } else if (function == "_rebuild_qtensor" && arguments->items.size() > 4) {
      contents_.try_tensor(key, [&] { return torch_tensor(*arguments, function, key); });
      walk(*arguments->items[4], key_below(key, "quantizer"), Counts::always);
    } else {
      return false;
    }
    if (is_subclass) walk_rest(value.arguments, 3, key, counts);  // attributes
    walk_part(value.state, key, counts);
    mark_auxiliary(first_attribute);
    return true;
  }

  [[nodiscard]] bool is_storage(const PickleValue& value) const {
    if (value.kind != Kind::persistent)
      return function_of(value.callee) == "_load_from_bytes" && around_.nested_storage;
    // A legacy file has a class's source in an id of the kind "module", which is walked as text.
    return value.arguments->items.empty() || value.arguments->items[0]->text != "module";
  }

  [[nodiscard]] std::pair<Region, ElementType> storage_of(const PickleValue& storage) const {
    if (!is_storage(storage)) throw BadInput("its storage is of an unknown kind");
    if (storage.kind != Kind::persistent)
      return around_.nested_storage(bytes_in(item_of(storage.arguments, 0), around_.pickle));
    const std::vector<const PickleValue*>& id = storage.arguments->items;
    if (id.size() < 5 || id[0]->text != "storage")
      throw BadInput("it is a persistent id, and the object that it stands for is not in the file");
    if (id.size() > 5 && id[5]->kind != Kind::none)
      throw BadInput("its storage is a view of another, as PyTorch wrote before 0.4");
    const Region data = around_.storage(id[2]->text);
    ElementType type = torch_element_type(*id[1]);
    type.is_big_endian = around_.is_big_endian;
    return {data, type};
  }

  StoredTensor torch_tensor(const PickleValue& arguments, std::string_view function,
                            const std::string& key) {
    const PickleValue& storage = item_of(&arguments, 0);
    auto [data, type] = storage_of(storage);
    const bool names_dtype = function == "_rebuild_tensor_v3";
    const std::size_t flags_at = names_dtype ? 7 : 6;
    if (arguments.items.size() > flags_at && !arguments.items[flags_at]->entries.empty())
      throw BadInput("a lazily conjugated or negated view is not read; save a clone");
    if (names_dtype) type = torch_element_type(item_of(&arguments, 6));
    type.is_big_endian = around_.is_big_endian;

    const std::uint64_t offset = count_of(item_of(&arguments, 1));
    const Shape shape = counts_of(item_of(&arguments, 2));
    const Shape strides = counts_of(item_of(&arguments, 3));
    if (storage.kind == Kind::persistent) {
      const std::string& name = item_of(storage.arguments, 2).text;
      if (shape != Shape{data.size()} || strides != Shape{1}) {
        uses.viewed.insert(name);
      } else {
        uses.resizable[key] = {
            name, {item_of(storage.arguments, 4).place, item_of(arguments.items[2], 0).place}};
      }
    }
    if (type.foreign_name == "quint4x2" || type.foreign_name == "quint2x4") {
      // Several elements share a byte, so the layout goes into the name of the dtype.
      type.foreign_name += formatted(" of shape {}, strides {} and offset {}", to_text(shape),
                                     to_text(strides), offset);
      return stored_tensor(key, data, type, {data.size()});
    }
    const bool is_empty = std::ranges::count(shape, 0) > 0;
    if (strides.size() != shape.size() || (!is_empty && offset > data.size() / type.size()))
      throw BadInput("it does not fit its storage");
    const std::uint64_t start = is_empty ? 0 : offset * type.size();
    return stored_tensor(key, data.part(start, data.size() - start), type, shape, strides);
  }

  bool take_numpy(const PickleValue& value, const std::string& key, Counts counts) {
    const std::string_view function = function_of(value.callee);
    if (function.empty()) return false;
    const std::vector<const PickleValue*>& arguments = value.arguments->items;
    const auto is_array_state = [](const PickleValue* part) {
      return part != nullptr && part->items.size() >= 5 && part->items[2]->kind == Kind::call &&
             part->items[1]->kind == Kind::sequence;
    };
    const std::size_t first = contents_.tensors.size();
    const PickleValue* state = value.state;  // unless it is the array's own
    if (function == "_frombuffer" && value.callee->text.starts_with("numpy")) {
      contents_.try_tensor(
          key, [&] { return array_from_buffer(key, *value.arguments, around_.pickle); });
    } else if (function == "scalar" && arguments.size() == 2 && is_bytes(*arguments[1])) {
      take_scalar(value, key, counts);
    } else if (function == "_reconstruct_array" && arguments.size() == 4 &&
               is_array_state(arguments[2])) {  // a jax.Array
      take_array(*arguments[2], key, counts);
      walk_part(arguments[3], key, counts);
    } else if ((function == "_reconstruct" || function == "_mareconstruct") &&
               is_array_state(value.state)) {
      take_array(*value.state, key, counts);
      const bool is_masked = function == "_mareconstruct" && value.state->items.size() > 5;
      if (is_masked) take_mask(*value.state, key_below(key, "mask"));
      walk_rest(value.state, is_masked ? 6 : 5, key_below(key, "(state)"), counts);
      state = nullptr;
    } else {
      return false;
    }
    walk_part(state, key, counts);
    if (first < contents_.tensors.size() && contents_.tensors[first].key == key)
      mark_auxiliary(first + 1);
    return true;
  }

  void take_scalar(const PickleValue& value, const std::string& key, Counts counts) {
    const std::vector<const PickleValue*>& arguments = value.arguments->items;
    std::string& text = numpy_scalars_[&value];
    try {
      if (text.empty()) text = numpy_scalar_text(*arguments[0], *arguments[1], around_.pickle);
    } catch (const BadInput& error) {
      return contents_.add_tensor(unreadable_tensor(key, error.what()));
    }
    contents_.add_value({key, text, counts});
  }

  void take_array(const PickleValue& state, const std::string& key, Counts counts) {
    const PickleValue& elements = *state.items[4];
    if (elements.kind != Kind::sequence)
      return contents_.try_tensor(key,
                                  [&] { return array_from_state(key, state, around_.pickle); });
    // An array of objects is pickled as a list of them, in row-major order.
    // np.save wraps a dict or another object in an array without axes, which makes it no more data.
    const bool is_wrapper =
        state.items[1]->items.empty() && elements.items.size() == 1 && !text_of(*elements.items[0]);
    if (!is_wrapper) counts = Counts::always;
    walk(*state.items[1], key_below(key, "(shape)"), counts);
    walk_items(elements, key, counts, false);
  }

  /// The mask has the array's shape and order. An array of records has a byte for each field.
  void take_mask(const PickleValue& state, const std::string& key) {
    contents_.try_tensor(key, [&] {
      const Region bytes = bytes_in(*state.items[5], around_.pickle);
      const Shape shape = counts_of(*state.items[1]);
      if (bytes.size() != element_count(shape, DType::boolean)) return bytes_tensor(key, bytes);
      return stored_tensor(key, bytes, {.dtype = DType::boolean, .is_number = false}, shape,
                           state.items[3]->integer != 0 ? column_major_strides(shape) : Shape{});
    });
  }

  bool take_paddle_state(const PickleValue& value, const std::string& key) {
    if (function_of(value.callee) != "GeneratorState" || !value.callee->text.starts_with("paddle."))
      return false;
    const auto is_integer = [](const PickleValue* item) {
      return item->kind == Kind::integer || item->kind == Kind::long_integer;
    };
    if (value.state == nullptr || value.state->items.size() < 3 ||
        !std::ranges::all_of(std::span(value.state->items).first(3), is_integer)) {
      contents_.add_tensor(
          unreadable_tensor(key, "expected a generator state of a device, a seed and an offset"));
      return true;
    }
    const std::vector<const PickleValue*>& items = value.state->items;
    contents_.add_paddle_state({key,
                                items[0]->integer,
                                {static_cast<std::uint64_t>(items[1]->integer),
                                 static_cast<std::uint64_t>(items[2]->integer)}});
    walk(*items[0], key_below(key, "device"), Counts::never);
    walk(*items[1], key_below(key, "seed"), Counts::always);
    walk(*items[2], key_below(key, "offset"), Counts::always);
    walk_rest(value.state, 3, key_below(key, "engine"),
              Counts::always);  // the CPU's Mersenne Twister
    return true;
  }

  const PickleSurroundings& around_;
  Contents& contents_;
  std::unordered_map<const PickleValue*, std::size_t> ancestors_;  ///< each with its depth
  std::unordered_map<const PickleValue*, std::optional<std::string>> long_texts_;
  std::unordered_map<const PickleValue*, Region> decoded_bytes_;
  std::unordered_map<const PickleValue*, std::string> numpy_scalars_;
  std::size_t counted_visits_ = 0;  ///< of parts whose values count without `--all`

  /// Shared parts can make a few bytes stand for any number of keys, so visits are limited.
  std::size_t max_visits_;
  std::size_t visits_ = 0;

  /// The objects in which no tensor was found, numbered. Once half of the visits are spent, such
  /// an object is not walked again, and its number stands for it.
  std::unordered_map<const PickleValue*, std::size_t> tensorless_;
};

}  // namespace

StorageUses walk_pickle(const Pickle& pickle, const PickleSurroundings& surroundings,
                        Contents& contents) {
  PickleWalker walker(pickle, surroundings, contents);
  walker.walk(pickle.root(), "", PlainValue::Counts::never);
  for (const PickleValue* call : pickle.discarded_calls())
    walker.walk(*call, "(call)", PlainValue::Counts::never);
  return std::move(walker.uses);
}

}  // namespace samebits
