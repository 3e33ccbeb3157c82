// Allocation, copies and fills. Where CUDA may or may not wait, the emulator takes the side that exposes a mistake.
#include <cstring>

#include "driver/memory.h"
#include "runtime/call.h"

using namespace jccl::emulator;

namespace {

// A larger pageable source is waited for instead of being held twice.
constexpr size_t kMaxStagedBytes = size_t{1} << 20;

constexpr int kNoDevice = -2;
constexpr unsigned kHostAllocFlags = 7;

void checkCopySide(const Region& region, bool saidDevice, const char* function) {
  const MemoryKind kind = region.placement().kind;
  require(!saidDevice || kind != MemoryKind::kPageable, cudaErrorInvalidValue);
  if (!saidDevice && kind == MemoryKind::kDevice) {
    violation("%s: the copy kind calls %p host memory, but it is on a device", function, region.address());
  }
}

void checkCopy(const Region& to, const Region& from, cudaMemcpyKind kind, const char* function) {
  require(to.address() != nullptr && from.address() != nullptr, cudaErrorInvalidValue);
  if (kind != cudaMemcpyDefault) {
    checkCopySide(to, kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice, function);
    checkCopySide(from, kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice, function);
  }
  if (to.overlaps(from)) violation("%s: the source and the destination overlap", function);
}

enum class CopyCall { kSynchronous, kAsynchronous };

void copy(const Region& to, const Region& from, cudaMemcpyKind kind, Stream& stream, CopyCall call,
          const char* function) {
  require(kind >= cudaMemcpyHostToHost && kind <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection);
  if (to.bytes() == 0) return;
  checkCopy(to, from, kind, function);
  const bool toDevice = to.placement().kind == MemoryKind::kDevice;
  const bool fromDevice = from.placement().kind == MemoryKind::kDevice;
  const bool pageable = to.placement().kind == MemoryKind::kPageable || from.placement().kind == MemoryKind::kPageable;

  if (toDevice && pageable && from.bytes() <= kMaxStagedBytes) {
    stream.mark().wait();
    stream.enqueue([to, staged = std::string(from.data(), from.bytes())] { staged.copy(to.data(), to.bytes()); });
    return;
  }
  const Marker copied = stream.enqueue([to, from] { std::memcpy(to.data(), from.data(), to.bytes()); });
  const bool returnsEarly =
      call == CopyCall::kAsynchronous ? !pageable && (toDevice || fromDevice) : toDevice && fromDevice;
  if (!returnsEarly) copied.wait();
}

cudaError_t copyCall(const char* name, void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                     cudaStream_t stream, CopyCall call) {
  return contextCall(name, [&](int device, const char* function) {
    const Region target(to, bytes, function);
    const Region source(from, bytes, function);
    const auto queue = findStream(stream, device, function);
    for (const Placement side : {target.placement(), source.placement()}) {
      require(!side.pooled || side.device == queue->device, cudaErrorInvalidValue);
    }
    copy(target, source, kind, *queue, call, function);
  });
}

cudaError_t fillCall(const char* name, void* address, int value, size_t bytes, cudaStream_t handle) {
  return contextCall(name, [&](int device, const char* function) {
    const auto stream = findStream(handle, device, function);
    if (bytes == 0) return;
    const Region region(address, bytes, function);
    require(region.placement().kind != MemoryKind::kPageable, cudaErrorInvalidValue);
    stream->enqueue([region, value] { std::memset(region.data(), value, region.bytes()); });
  });
}

cudaError_t allocateCall(const char* name, MemoryKind kind, void** address, size_t bytes, unsigned flags) {
  return contextCall(name, [&](int device, const char*) {
    require(address != nullptr && (flags & ~kHostAllocFlags) == 0, cudaErrorInvalidValue);
    *address = allocateMemory({kind, device}, bytes);
  });
}

}  // namespace

cudaError_t cudaMalloc(void** address, size_t bytes) {
  return allocateCall(__func__, MemoryKind::kDevice, address, bytes, 0);
}

cudaError_t cudaHostAlloc(void** address, size_t bytes, unsigned flags) {
  return allocateCall(__func__, MemoryKind::kPinned, address, bytes, flags);
}

cudaError_t cudaMallocHost(void** address, size_t bytes) {
  return allocateCall(__func__, MemoryKind::kPinned, address, bytes, 0);
}

cudaError_t cudaFree(void* address) {
  logCall("cudaFree address=%p", address);
  return contextCall(__func__, [&](int, const char* function) { freeMemory(address, /*pinned=*/false, function); });
}

cudaError_t cudaFreeHost(void* address) {
  return contextCall(__func__, [&](int, const char* function) { freeMemory(address, /*pinned=*/true, function); });
}

cudaError_t cudaMallocManaged(void** address, size_t bytes, unsigned flags) {
  return allocateCall(__func__, MemoryKind::kManaged, address, bytes, flags);
}

cudaError_t cudaMallocAsync(void** address, size_t bytes, cudaStream_t stream) {
  return contextCall(__func__, [&](int device, const char* function) {
    void*& result = output(address);
    result = allocateOnStream(*findStream(stream, device, function), bytes);
  });
}

cudaError_t cudaFreeAsync(void* address, cudaStream_t stream) {
  logCall("cudaFreeAsync address=%p", address);
  return contextCall(__func__, [&](int device, const char* function) {
    freeOnStream(*findStream(stream, device, function), address, function);
  });
}

cudaError_t cudaMemGetInfo(size_t* freeBytes, size_t* totalBytes) {
  return contextCall(__func__, [&](int device, const char*) {
    output(freeBytes) = settings().bytesPerGpu - allocatedBytes(device);
    output(totalBytes) = settings().bytesPerGpu;
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* address) {
  return contextCall(__func__, [&](int, const char*) {
    const Placement placement = placementOf(address);
    void* pointer = const_cast<void*>(address);
    switch (placement.kind) {
      case MemoryKind::kPageable:
        output(attributes) = {cudaMemoryTypeUnregistered, kNoDevice, nullptr, pointer};
        break;
      case MemoryKind::kPinned:
        output(attributes) = {cudaMemoryTypeHost, placement.device, pointer, pointer};
        break;
      case MemoryKind::kManaged:
        output(attributes) = {cudaMemoryTypeManaged, placement.device, pointer, pointer};
        break;
      case MemoryKind::kDevice:
        output(attributes) = {cudaMemoryTypeDevice, placement.device, pointer, nullptr};
        break;
    }
  });
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  return copyCall(__func__, to, from, bytes, kind, nullptr, CopyCall::kSynchronous);
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  return copyCall(__func__, to, from, bytes, kind, stream, CopyCall::kAsynchronous);
}

cudaError_t cudaMemcpyPeerAsync(void* to, int toDevice, const void* from, int fromDevice, size_t bytes,
                                cudaStream_t stream) {
  return contextCall(__func__, [&](int device, const char* function) {
    const auto sideOn = [&](const void* address, int owner) {
      requireDevice(owner);
      const Region side(address, bytes, function);
      const Placement placement = side.placement();
      require(bytes == 0 || (placement.kind == MemoryKind::kDevice && placement.device == owner),
              cudaErrorInvalidValue);
      return side;
    };
    copy(sideOn(to, toDevice), sideOn(from, fromDevice), cudaMemcpyDeviceToDevice,
         *findStream(stream, device, function), CopyCall::kAsynchronous, function);
  });
}

cudaError_t cudaMemset(void* address, int value, size_t bytes) {
  return fillCall(__func__, address, value, bytes, nullptr);
}

cudaError_t cudaMemsetAsync(void* address, int value, size_t bytes, cudaStream_t stream) {
  return fillCall(__func__, address, value, bytes, stream);
}
