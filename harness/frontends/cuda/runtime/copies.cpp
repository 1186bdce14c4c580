// The runtime's copies and fills, and the symbols that they may name. Only a blocking copy makes
// the host wait.
#include "harness/frontends/cuda/calls.hpp"

namespace samebits::stand_in {
namespace {

emulator::Module::Symbol symbol_at(Device& device, const void* symbol) {
  if (const Registry::Variable* const known = registry().variable(symbol)) {
    if (device.open(*known->library).module_with(known->name, PtxIndex::Kind::variable) == nullptr)
      throw CannotRun("the PTX that was chosen for this GPU lacks the variable {}", known->name);
    return device.variable(*known->library, known->name);
  }
  // The host's name for a managed variable stands for the variable itself.
  const Allocation* const found = device.allocations.find(address_of(symbol));
  if (found == nullptr || found->kind != Allocation::Kind::managed_variable)
    throw Misuse(cudaErrorInvalidSymbol, "that is no __device__ or __constant__ variable");
  return {found->address, found->size};
}

Rows inside_symbol(Device& device, const void* symbol, std::size_t offset, std::size_t size) {
  const auto [address, whole] = symbol_at(device, symbol);
  if (offset > whole || size > whole - offset) {
    throw Misuse(cudaErrorInvalidValue, "{} bytes at offset {} of a variable of {} bytes", size,
                 offset, whole);
  }
  return {address + offset};
}

/// `with_host` is the direction of this call if its other side is the host.
cudaMemcpyKind symbol_direction(cudaMemcpyKind kind, cudaMemcpyKind with_host) {
  if (kind != with_host && kind != cudaMemcpyDeviceToDevice && kind != cudaMemcpyDefault)
    throw Misuse(cudaErrorInvalidMemcpyDirection, "the direction puts the variable on the host");
  return kind;
}

Rows rows_at(const cudaPitchedPtr& pointer, cudaPos corner = {}) {
  const std::uint64_t slice = checked_product(pointer.ysize, pointer.pitch);
  return {address_of(pointer.ptr) + (corner.z * slice) + (corner.y * pointer.pitch) + corner.x,
          pointer.pitch, slice};
}

Box box_of(cudaExtent extent) { return {extent.width, extent.height, extent.depth}; }

void copy_box(Device& device, const cudaMemcpy3DParms& copy) {
  device.allocations.copy(rows_at(copy.dstPtr, copy.dstPos), rows_at(copy.srcPtr, copy.srcPos),
                          box_of(copy.extent), copy.kind);
}

void fill_bytes(Device& device, Rows rows, Box box, int value) {
  const auto byte = static_cast<std::byte>(value);
  device.allocations.fill(rows, box, {&byte, 1});
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)
extern "C" {

cudaError_t cudaMemcpy(void* to, const void* from, std::size_t size, cudaMemcpyKind kind) {
  return runtime_call([&](Device& device) {
    device.allocations.copy({address_of(to)}, {address_of(from)}, {size}, kind);
    device.synchronize();
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t size, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return runtime_call([&](Device& device) {
    device.streams[stream];
    device.allocations.copy({address_of(to)}, {address_of(from)}, {size}, kind);
  });
}

cudaError_t cudaMemcpy2D(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                         std::size_t width, std::size_t height, cudaMemcpyKind kind) {
  return runtime_call([&](Device& device) {
    device.allocations.copy({address_of(to), to_pitch}, {address_of(from), from_pitch},
                            {width, height}, kind);
    device.synchronize();
  });
}

cudaError_t cudaMemcpy2DAsync(void* to, std::size_t to_pitch, const void* from,
                              std::size_t from_pitch, std::size_t width, std::size_t height,
                              cudaMemcpyKind kind, cudaStream_t stream) {
  return runtime_call([&](Device& device) {
    device.streams[stream];
    device.allocations.copy({address_of(to), to_pitch}, {address_of(from), from_pitch},
                            {width, height}, kind);
  });
}

cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms* copy) {
  return runtime_call([&](Device& device) {
    copy_box(device, at(copy));
    device.synchronize();
  });
}

cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms* copy, cudaStream_t stream) {
  return runtime_call([&](Device& device) {
    device.streams[stream];
    copy_box(device, at(copy));
  });
}

cudaError_t cudaMemcpyPeer(void* to, int to_card, const void* from, int from_card,
                           std::size_t size) {
  return runtime_call([&](Device& device) {
    device.require_card(to_card);
    device.require_card(from_card);
    device.allocations.copy({address_of(to)}, {address_of(from)}, {size}, cudaMemcpyDeviceToDevice);
    device.synchronize();
  });
}

cudaError_t cudaMemcpyPeerAsync(void* to, int to_card, const void* from, int from_card,
                                std::size_t size, cudaStream_t stream) {
  return runtime_call([&](Device& device) {
    device.streams[stream];
    device.require_card(to_card);
    device.require_card(from_card);
    device.allocations.copy({address_of(to)}, {address_of(from)}, {size}, cudaMemcpyDeviceToDevice);
  });
}

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, std::size_t size,
                               std::size_t offset, cudaMemcpyKind kind) {
  return runtime_call([&](Device& device) {
    device.allocations.copy(inside_symbol(device, symbol, offset, size), {address_of(from)}, {size},
                            symbol_direction(kind, cudaMemcpyHostToDevice));
    device.synchronize();
  });
}

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* from, std::size_t size,
                                    std::size_t offset, cudaMemcpyKind kind, cudaStream_t stream) {
  return runtime_call([&](Device& device) {
    device.streams[stream];
    device.allocations.copy(inside_symbol(device, symbol, offset, size), {address_of(from)}, {size},
                            symbol_direction(kind, cudaMemcpyHostToDevice));
  });
}

cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, std::size_t size, std::size_t offset,
                                 cudaMemcpyKind kind) {
  return runtime_call([&](Device& device) {
    device.allocations.copy({address_of(to)}, inside_symbol(device, symbol, offset, size), {size},
                            symbol_direction(kind, cudaMemcpyDeviceToHost));
    device.synchronize();
  });
}

cudaError_t cudaMemcpyFromSymbolAsync(void* to, const void* symbol, std::size_t size,
                                      std::size_t offset, cudaMemcpyKind kind,
                                      cudaStream_t stream) {
  return runtime_call([&](Device& device) {
    device.streams[stream];
    device.allocations.copy({address_of(to)}, inside_symbol(device, symbol, offset, size), {size},
                            symbol_direction(kind, cudaMemcpyDeviceToHost));
  });
}

cudaError_t cudaGetSymbolAddress(void** pointer, const void* symbol) {
  return runtime_call(
      [&](Device& device) { at(pointer) = pointer_to(symbol_at(device, symbol).address); });
}

cudaError_t cudaGetSymbolSize(std::size_t* size, const void* symbol) {
  return runtime_call([&](Device& device) { at(size) = symbol_at(device, symbol).size; });
}

cudaError_t cudaMemset(void* to, int value, std::size_t size) {
  return runtime_call([&](Device& device) { fill_bytes(device, {address_of(to)}, {size}, value); });
}

cudaError_t cudaMemsetAsync(void* to, int value, std::size_t size, cudaStream_t stream) {
  return runtime_call([&](Device& device) {
    device.streams[stream];
    fill_bytes(device, {address_of(to)}, {size}, value);
  });
}

cudaError_t cudaMemset2D(void* to, std::size_t pitch, int value, std::size_t width,
                         std::size_t height) {
  return runtime_call(
      [&](Device& device) { fill_bytes(device, {address_of(to), pitch}, {width, height}, value); });
}

cudaError_t cudaMemset2DAsync(void* to, std::size_t pitch, int value, std::size_t width,
                              std::size_t height, cudaStream_t stream) {
  return runtime_call([&](Device& device) {
    device.streams[stream];
    fill_bytes(device, {address_of(to), pitch}, {width, height}, value);
  });
}

cudaError_t cudaMemset3D(cudaPitchedPtr to, int value, cudaExtent extent) {
  return runtime_call(
      [&](Device& device) { fill_bytes(device, rows_at(to), box_of(extent), value); });
}

cudaError_t cudaMemset3DAsync(cudaPitchedPtr to, int value, cudaExtent extent,
                              cudaStream_t stream) {
  return runtime_call([&](Device& device) {
    device.streams[stream];
    fill_bytes(device, rows_at(to), box_of(extent), value);
  });
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace samebits::stand_in
