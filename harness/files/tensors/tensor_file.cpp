#include "harness/files/tensors/tensor_file.hpp"

#include <algorithm>
#include <map>

#include "harness/core/error.hpp"
#include "harness/core/text.hpp"
#include "harness/files/tensors/hdf5_tensors.hpp"
#include "harness/files/tensors/npy.hpp"
#include "harness/files/tensors/safetensors.hpp"

namespace samebits {
namespace {

template <class Action>
auto naming(const std::string& name, const Action& action) {
  try {
    return action();
  } catch (const BadInput& error) {
    throw BadInput("{}: {}", name, error.what());
  }
}

/// Its signature may follow a user block, whose size is a power of two.
bool is_hdf5(const Region& file) {
  constexpr std::string_view signature = "\x89HDF\r\n\x1a\n";
  for (std::uint64_t at = 0; at + signature.size() <= file.size();
       at = std::max<std::uint64_t>(512, 2 * at)) {
    if (file.text(at, signature.size()) == signature) return true;
  }
  return false;
}

std::vector<StoredTensor> read_npz(const std::vector<ZipMember>& members) {
  constexpr std::string_view extension = ".npy";
  std::vector<StoredTensor> tensors;
  for (const ZipMember& member : members) {
    if (!member.name.ends_with(extension)) continue;
    const std::string key = member.name.substr(0, member.name.size() - extension.size());
    try {
      tensors.push_back(read_npy(member.contents(), key));
    } catch (const BadInput& error) {
      tensors.push_back(unreadable_tensor(key, error.what()));
    }
  }
  return tensors;
}

/// Keys such as {"a/b": x, "a": {"b": y}} would otherwise hide a tensor.
void make_keys_unique(std::vector<StoredTensor>& tensors) {
  std::map<std::string, std::size_t> seen;
  for (StoredTensor& tensor : tensors) {
    if (const std::size_t count = ++seen[tensor.key]; count > 1)
      tensor.key += formatted("#{}", count);
  }
}

void keep_under(TensorFile& file, std::string key) {
  std::vector<StoredTensor>& tensors = file.tensors;
  if (key.starts_with('/')) key.erase(0, 1);
  if (const auto exact = std::ranges::find(tensors, key, &StoredTensor::key);
      exact != tensors.end()) {
    tensors = {*exact};
    return;
  }
  const auto is_under = [&](const StoredTensor& tensor) {
    return tensor.key.starts_with(key + '/');
  };
  if (std::ranges::none_of(tensors, is_under)) {
    constexpr std::size_t most_offered = 30;
    std::vector<std::string> keys;
    for (const StoredTensor& tensor :
         std::span(tensors).first(std::min(tensors.size(), most_offered)))
      keys.push_back(printable(tensor.key));
    unknown_word("key", key, {keys.begin(), keys.end()});
  }
  std::erase_if(tensors, std::not_fn(is_under));
  for (StoredTensor& tensor : tensors) tensor.key.erase(0, key.size() + 1);
  file.key_prefix = key + '/';
}

void relabel_as_bf16(StoredTensor& tensor) {
  tensor.dtype = DType::bf16;
  tensor.open = [open = tensor.open] {
    Input input = *open();
    input.dtype = DType::bf16;
    return std::make_shared<const Input>(std::move(input));
  };
}

TensorFile raw_file(const Region& file, const Path& path, DType dtype) {
  if (file.size() % size_of(dtype) != 0)
    throw BadInput("its {} are no whole number of {} elements", counted(file.size(), "byte"),
                   name_of(dtype));
  return {.path = path,
          .tensors = {stored_tensor("", file, {dtype}, {file.size() / size_of(dtype)})},
          .is_raw = true};
}

TensorFile known_or_raw(const Region& file, const Path& path, std::optional<DType> dtype) {
  if (file.size() == 0) throw BadInput("it is empty");
  const std::string extension = lowercase(path.extension().native());
  const bool may_be_raw =
      dtype && std::ranges::count(std::array{".npy", ".npz", ".safetensors", ".h5", ".hdf5", ".pt",
                                             ".pth", ".pkl"},
                                  extension) == 0;
  try {
    if (std::optional<TensorFile> known = parse_tensor_file(file, path)) return *std::move(known);
  } catch (const BadInput&) {
    // A pickle has only two bytes to be known by, and raw elements can start with those.
    if (!may_be_raw || !file.head(1).starts_with('\x80') || file.head(4) == "\x80\x02\x8a\x0a")
      throw;
  }
  if (!may_be_raw)
    throw BadInput("it is not a .npy, .npz, .safetensors, HDF5 or PyTorch file{}",
                   dtype ? "" : "; for raw bytes, give --dtype");
  return raw_file(file, path, dtype.value_or(DType::u8));
}

}  // namespace

std::pair<Path, std::optional<std::string>> split_key(const std::string& name) {
  std::error_code unknown;
  for (std::size_t end = name.size(); end != std::string::npos && end > 0;
       end = name.rfind(':', end - 1)) {
    if (!std::filesystem::exists(name.substr(0, end), unknown)) continue;
    return {name.substr(0, end),
            end < name.size() ? std::optional(name.substr(end + 1)) : std::nullopt};
  }
  return {name, std::nullopt};
}

std::string TensorFile::name_of(const StoredTensor& tensor) const {
  return printable(tensor.key.empty() ? path.native()
                                      : path.native() + ':' + key_prefix + tensor.key);
}

InputPointer TensorFile::open(const StoredTensor& tensor) const {
  const std::string name = name_of(tensor);
  Input input = *naming(name, tensor.open);
  input.name = name;
  input.read = [name, read = input.read](Window window) {
    return naming(name, [&] { return read(window); });
  };
  return std::make_shared<const Input>(std::move(input));
}

std::optional<TensorFile> parse_tensor_file(const Region& file, const Path& path) {
  const std::string head = file.head(64);
  if (head.starts_with("version https://git-lfs"))
    throw BadInput("it is a Git LFS pointer, not the file itself: run `git lfs pull`");
  TensorFile result{.path = path};
  if (head.starts_with(npy_magic)) {
    result.tensors = {read_npy(file)};
  } else if (head.starts_with("PK\3\4") || head.starts_with("PK\5\6")) {
    const std::vector<ZipMember> members = read_zip(file);
    if (TorchFile::is_one(members)) result.torch = std::make_shared<const TorchFile>(members);
    if (!result.torch) result.tensors = read_npz(members);
  } else if (head.size() > 9 && head[8] == '{' &&
             std::string_view("\"} \n").find(head[9]) != std::string_view::npos &&
             (head.find('"', 10) != std::string::npos || file.number(0, 8) <= file.size())) {
    result.tensors = read_safetensors(file);
  } else if (is_hdf5(file)) {
    result.tensors = read_hdf5_tensors(path, file);
  } else if (head.size() > 2 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5) {
    result.torch = std::make_shared<const TorchFile>(file);
  } else {
    return std::nullopt;
  }
  if (result.torch) result.tensors = result.torch->contents().tensors;
  make_keys_unique(result.tensors);
  return result;
}

TensorFile open_tensor_file(const std::string& name, std::optional<DType> dtype) {
  const auto [path, key] = split_key(name);
  const Region region = Region::of_file(path);
  return naming(printable(path.native()), [&, &path = path, &key = key] {
    TensorFile file = known_or_raw(region, path, dtype);
    if (file.tensors.empty()) throw BadInput("it holds no tensor");
    if (key) keep_under(file, *key);
    for (StoredTensor& tensor : file.tensors) {
      if (dtype == DType::bf16 && tensor.dtype == DType::u16) relabel_as_bf16(tensor);
    }
    return file;
  });
}

InputPointer open_one_tensor(const std::string& name, std::optional<DType> dtype,
                             const std::optional<Shape>& shape) {
  const TensorFile file = open_tensor_file(name, dtype);
  const StoredTensor& first = file.tensors[0];
  if (file.tensors.size() > 1)
    throw BadInput("{} holds {}: pick one, as in {}", quote_path(file.path),
                   counted(file.tensors.size(), "tensor"), file.name_of(first));
  if (!first.foreign_dtype.empty())
    throw BadInput("{}: its dtype {} is not supported here", file.name_of(first),
                   quote(first.foreign_dtype));
  Input input = *file.open(first);
  if (first.is_sequential) {  // its readers jump about
    require_memory(input.whole().count * size_of(input.dtype), "a compressed input");
    return tensor_input(input.name, {input.dtype, input.shape, input.read(input.whole())});
  }
  if (file.is_raw && shape && element_count(*shape, input.dtype) == input.whole().count)
    input.shape = *shape;
  return std::make_shared<const Input>(std::move(input));
}

std::pair<std::string, std::string> wrapping_for(const Path& path, DType dtype,
                                                 const Shape& shape) {
  constexpr std::string_view key = "tensor";
  const std::string extension = lowercase(path.extension().native());
  if (extension == ".npy") return {npy_header(dtype, shape), ""};
  if (extension == ".safetensors") return {safetensors_header(key, dtype, shape), ""};
  if (extension == ".h5" || extension == ".hdf5") return hdf5_wrapping(key, dtype, shape);
  if (extension == ".bin" || is_character_file(path) || is_fifo(path)) return {};
  throw BadInput(
      "cannot tell the format of {}: end it in .npy, .safetensors or .h5, or in .bin for raw bytes",
      quote_path(path));
}

}  // namespace samebits
