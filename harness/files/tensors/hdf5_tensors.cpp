#include "harness/files/tensors/hdf5_tensors.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <memory>
#include <vector>

#include "harness/core/text.hpp"
#include "harness/files/hdf5/hdf5_types.hpp"
#include "harness/files/tensors/hdf5_datasets.hpp"
#include "harness/files/tensors/hdf5_links.hpp"
#include "harness/files/tensors/hdf5_trial.hpp"

namespace samebits {
namespace {

using hdf5::checked;
using hdf5::Handle;
using Counts = PlainValue::Counts;

/// Opens the image where it is. By default the library would copy it twice.
hid_t open_image(std::string& image) {
  const Handle access(H5Pcreate(H5P_FILE_ACCESS));
  checked(H5Pset_fapl_core(access, 1 << 20, false));
  H5FD_file_image_callbacks_t callbacks{
      .image_malloc = [](std::size_t, H5FD_file_image_op_t, void* bytes) { return bytes; },
      .image_memcpy = [](void* to, const void*, std::size_t, H5FD_file_image_op_t,
                         void*) { return to; },
      .image_free = [](void*, H5FD_file_image_op_t, void*) { return herr_t{0}; },
      .udata_copy = [](void* bytes) { return bytes; },
      .udata_free = [](void*) { return herr_t{0}; },
      .udata = image.data()};
  checked(H5Pset_file_image_callbacks(access, &callbacks));
  checked(H5Pset_file_image(access, image.data(), image.size()));
  // The library takes two images of one name for the same file, and the name must not be on disk.
  const std::string name = formatted("/dev/null/{}", static_cast<const void*>(image.data()));
  return checked(H5Fopen(name.c_str(), H5F_ACC_RDONLY, access));
}

/// The file before the library has seen it. It has an image unless `path` names it.
std::shared_ptr<OpenHdf5> unopened_hdf5(const Path& path, const Region& bytes) {
  auto file = std::make_shared<OpenHdf5>(OpenHdf5{.bytes = bytes});
  if (std::error_code unknown; is_regular_file(path, unknown)) return file;
  require_memory(bytes.size(), "an HDF5 file inside an archive or a pipe");
  file->image = bytes.text(0, bytes.size());
  return file;
}

struct Hdf5Link {
  std::string key;
  H5L_type_t type;
  std::string address;     ///< of a hard link's object, as bytes
  std::size_t value_size;  ///< of any other link
};

/// The library visits each group once, so cycles end, and it follows only hard links.
std::vector<Hdf5Link> links_of(hid_t file, const Heartbeat& heartbeat) {
  struct Visit {
    std::vector<Hdf5Link> links;
    Heartbeat heartbeat;
  } visit{.heartbeat = heartbeat};
  const auto add = [](hid_t, const char* name, const H5L_info_t* link, void* state) {
    auto& [found, beat] = *static_cast<Visit*>(state);
    beat();
    found.push_back({name,
                     link->type,
                     {reinterpret_cast<const char*>(&link->u), sizeof link->u},
                     link->u.val_size});
    return found.size() > max_keys ? herr_t{1} : herr_t{0};
  };
  if (checked(H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, add, &visit)) > 0)
    throw BadInput("it has too many objects: the limit is {}", grouped(max_keys));
  return std::move(visit.links);
}

/// The text of a small thing's elements. `read` fills a buffer with all of them.
std::string elements_text(hid_t owner, hid_t type, const std::optional<Shape>& shape,
                          const std::function<herr_t(void*)>& read) {
  if (!shape) return "an empty " + hdf5::type_text(type);
  const std::size_t size = H5Tget_size(type);
  const std::uint64_t bytes = stored_size({.parts = size}, *shape);
  require_memory(bytes, "an attribute");
  Bytes elements(bytes);
  if (bytes > 0) checked(read(elements.data()));
  std::string text =
      shape->empty() ? "" : formatted("{} {}:", hdf5::type_text(type), to_text(*shape));
  for (std::size_t at = 0; at < bytes; at += size) {
    text += shape->empty() ? "" : " ";
    text += hdf5::element_text(owner, type, std::span(elements).subspan(at, size));
  }
  hdf5::free_elements(type, elements);
  return abridged(Region::of_text(text));
}

std::vector<std::string> attribute_names(hid_t owner) {
  std::vector<std::string> names;
  const auto collect = [](hid_t, const char* name, const H5A_info_t*, void* list) {
    static_cast<std::vector<std::string>*>(list)->emplace_back(name);
    return herr_t{0};
  };
  checked(H5Aiterate2(owner, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect, &names));
  return names;
}

class Hdf5Walker {
 public:
  Hdf5Walker(std::shared_ptr<const OpenHdf5> file, Contents& contents, Heartbeat heartbeat)
      : file_(std::move(file)), contents_(contents), heartbeat_(std::move(heartbeat)) {}

  /// Adds each object under its first name, and returns where the other names lead.
  LinkTargets walk() {
    guarded("@", true, [&] { add_attributes(Handle(H5Oopen(root(), "/", H5P_DEFAULT)), ""); });
    const std::vector<Hdf5Link> links = links_of(root(), heartbeat_);
    for (std::size_t i = 0; i < links.size(); ++i) {
      const bool has_children =
          i + 1 < links.size() && links[i + 1].key.starts_with(links[i].key + '/');
      guarded(links[i].key, links[i].type != H5L_TYPE_HARD, [&] { add(links[i], has_children); });
    }
    return targets_;
  }

 private:
  [[nodiscard]] hid_t root() const { return *file_->root; }

  /// Whatever `action` cannot read is listed as unreadable, and the walk goes on.
  void guarded(const std::string& key, bool is_auxiliary, const std::function<void()>& action) {
    heartbeat_();
    try {
      action();
    } catch (const BadInput& error) {
      contents_.add_tensor(unreadable_tensor(key, error.what()));
      contents_.tensors.back().is_auxiliary = is_auxiliary;
    }
  }

  void add(const Hdf5Link& link, bool has_children) {
    const std::string& key = link.key;
    if (link.type == H5L_TYPE_SOFT) {
      std::string target(link.value_size, '\0');
      checked(H5Lget_val(root(), key.c_str(), target.data(), target.size(), H5P_DEFAULT));
      target.resize(std::min(target.size(), target.find('\0')));
      targets_[key] = target.starts_with('/') ? target : key.substr(0, key.rfind('/') + 1) + target;
      return contents_.add_value({key, "a link to " + target, Counts::always});
    }
    if (link.type != H5L_TYPE_HARD)
      throw BadInput("it is a link to an object in other files, which are not opened");
    const Handle object(H5Oopen(root(), key.c_str(), H5P_DEFAULT));
    if (H5Iget_type(object) == H5I_DATASET) return add_dataset(object, key);
    if (H5Iget_type(object) == H5I_GROUP) {
      // A group's members are listed only under the first of its names.
      const auto [first, is_new] = groups_.emplace(link.address, key);
      H5G_info_t group{};
      checked(H5Gget_info(object, &group));
      if (group.nlinks > 0 && !has_children) {
        const std::string& target = targets_[key] = '/' + (is_new ? "" : first->second);
        return contents_.add_value({key, "a link to " + target, Counts::always});
      }
      if (group.nlinks == 0) contents_.add_value({key, "empty"});
    } else {
      contents_.add_value({key, abridged(Region::of_text(hdf5::type_text(object)))});
    }
    add_attributes(object, key);
  }

  void add_dataset(hid_t dataset, const std::string& key) {
    const Handle type(H5Dget_type(dataset));
    const std::optional<DType> named_dtype = add_attributes(dataset, key, hdf5::number_dtype(type));
    StoredTensor tensor = dataset_tensor(file_, dataset, key, named_dtype);
    const std::optional<Shape> shape = hdf5::shape_of(Handle(H5Dget_space(dataset)));
    if (shape && (!shape->empty() || H5Tget_class(type) != H5T_STRING))
      return contents_.add_tensor(std::move(tensor));
    const std::string text = elements_text(dataset, type, shape, [&](void* into) {
      return H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, into);
    });
    contents_.add_value({key, text, shape ? Counts::never : Counts::always});
  }

  /// Adds each attribute as KEY/@NAME. samebits itself writes an attribute `dtype`, which says what
  /// elements of the dtype `stored` stand for; that one is returned instead.
  std::optional<DType> add_attributes(hid_t owner, const std::string& key,
                                      std::optional<DType> stored = {}) {
    std::optional<DType> named_dtype;
    for (const std::string& name : attribute_names(owner)) {
      const std::string own_key = key_below(key, '@' + name);
      guarded(own_key, true, [&] {
        const Handle attribute(H5Aopen(owner, name.c_str(), H5P_DEFAULT));
        const Handle type(H5Aget_type(attribute));
        const std::optional<Shape> shape = hdf5::shape_of(Handle(H5Aget_space(attribute)));
        const std::string text = elements_text(
            owner, type, shape, [&](void* into) { return H5Aread(attribute, type, into); });
        if (name == "dtype" && text.starts_with('\'') && H5Tis_variable_str(type) == 0) {
          named_dtype = find_compared_dtype(text.substr(1, text.size() - 2));
          if (named_dtype && hdf5::stored_dtype(*named_dtype) == stored) return;
        }
        const bool is_array = shape && !shape->empty();
        contents_.add_value({own_key, text, is_array ? Counts::if_in_both : Counts::never});
      });
    }
    return named_dtype;
  }

  std::shared_ptr<const OpenHdf5> file_;
  Contents& contents_;
  std::map<std::string, std::string> groups_;  ///< the first key of each group, by its address
  Heartbeat heartbeat_;
  LinkTargets targets_;
};

struct Hdf5Walk {
  LinkTargets targets;
  std::uint64_t end = 0;  ///< of the file
};

/// Opens `file` and adds each object under its first name.
Hdf5Walk walk_hdf5(const Path& path, const std::shared_ptr<OpenHdf5>& file, Contents& contents,
                   const Heartbeat& heartbeat) {
  const auto lock = hdf5::enter_library();
  file->root =
      shared_handle(file->image.empty() ? H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT)
                                        : open_image(file->image));
  LinkTargets targets = Hdf5Walker(file, contents, heartbeat).walk();

  // A user block is a header of the writer's own, such as MATLAB's, which has the date in it.
  hsize_t user_bytes = 0;
  checked(H5Pget_userblock(Handle(H5Fget_create_plist(*file->root)), &user_bytes));
  if (user_bytes > 0)
    contents.add_value({"(user block)", string_text(file->bytes.part(0, user_bytes))});
  return {
      std::move(targets),
      user_bytes + static_cast<std::uint64_t>(checked(H5Fget_file_image(*file->root, nullptr, 0)))};
}

/// Elements of variable length lie in heaps, whose damage shows only when they are read. Reading
/// stops early, so that picking one key of a large file stays quick.
void try_indirect_elements(const StoredTensor& tensor, const Heartbeat& heartbeat) {
  constexpr std::uint64_t max_tried_elements = 1'000'000;
  constexpr std::uint64_t piece = 1024;
  try {
    const InputPointer input = tensor.open();
    const std::uint64_t count = std::min(input->whole().count, max_tried_elements);
    for (std::uint64_t first = 0; first < count; first += piece) {
      heartbeat();
      input->read({first, std::min(piece, count - first)});
    }
  } catch (const BadInput&) {
    return;  // the comparison names this tensor as unreadable
  }
}

}  // namespace

std::uint64_t read_hdf5_tensors(const Path& path, const Region& file, Contents& contents) {
  const std::shared_ptr<OpenHdf5> opened = unopened_hdf5(path, file);
  try_in_child([&](const Heartbeat& heartbeat) {
    Contents tried;
    walk_hdf5(path, opened, tried, heartbeat);
    for (const StoredTensor& tensor : tried.tensors) {
      if (holds_digests(tensor)) try_indirect_elements(tensor, heartbeat);
    }
    opened->root.reset();
  });
  const Hdf5Walk walk = walk_hdf5(path, opened, contents, [] {});
  add_linked_entries(walk.targets, contents);
  return walk.end;
}

std::pair<std::string, std::string> hdf5_wrapping(std::string_view key, DType dtype,
                                                  const Shape& shape) {
  // The library lays out a file in which the elements are a hole, and the rest is taken from that.
  std::string name = std::filesystem::temp_directory_path() / "samebits-XXXXXX";
  const Descriptor scratch(mkstemp(name.data()));
  if (scratch.get() < 0)
    throw CannotRun("cannot make a temporary file such as {}", quote_path(name));
  const std::unique_ptr<const char, int (*)(const char*)> removal(name.c_str(), unlink);
  const std::uint64_t bytes = element_count(shape, dtype) * size_of(dtype);
  haddr_t offset = 0;
  {
    const auto lock = hdf5::enter_library();
    const Handle file(H5Fcreate(name.c_str(), H5F_ACC_TRUNC,
                                hdf5::timeless_creation(H5P_FILE_CREATE), H5P_DEFAULT));
    const Handle creation = hdf5::timeless_creation(H5P_DATASET_CREATE);
    checked(H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY));
    checked(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
    const std::vector<hsize_t> extent(shape.begin(), shape.end());
    const Handle space(H5Screate_simple(static_cast<int>(extent.size()), extent.data(), nullptr));
    const Handle dataset(H5Dcreate2(file, std::string(key).c_str(), hdf5::type_of(dtype), space,
                                    H5P_DEFAULT, creation, H5P_DEFAULT));
    hdf5::write_attributes(dataset, {{"dtype", std::string(name_of(dtype))}});
    if (bytes > 0) offset = H5Dget_offset(dataset);
  }
  const Region file = Region::of_file(name);
  return {file.text(0, offset), file.text(offset + bytes, file.size() - offset - bytes)};
}

}  // namespace samebits
