// Device, pinned and managed memory.
//
// Addresses come from reserved, inaccessible address space and are never reused. A device buffer's bytes live
// elsewhere, so the host faults if it touches the address; the other kinds are mapped at theirs until they are freed.
#pragma once

#include <cstddef>
#include <memory>

namespace jccl::emulator {

enum class MemoryKind { kPageable, kPinned, kManaged, kDevice };

struct Placement {
  MemoryKind kind;
  int device;           ///< The device that was current at allocation. Meaningless for pageable memory.
  bool pooled = false;  ///< From the device's pool, which other devices cannot reach.
};

class Allocation;
class Stream;

/// A range that a call was given. Making one checks its bounds; work checks again, by calling data(), when it runs.
class Region {
 public:
  Region() = default;

  /// `function` must be a string that lives for good.
  Region(const void* address, size_t bytes, const char* function);

  Placement placement() const;
  const char* address() const { return address_; }
  size_t bytes() const { return bytes_; }
  bool overlaps(const Region& other) const;

  /// Where the emulator may read and write the range.
  char* data() const;

  void fillWithGarbage() const;

 private:
  const char* address_ = nullptr;
  size_t bytes_ = 0;
  const char* function_ = "";
  std::shared_ptr<Allocation> allocation_;  ///< Null for pageable memory.
  size_t offset_ = 0;
};

/// Allocates garbage once the work now queued on all devices has finished, or fails with cudaErrorMemoryAllocation.
void* allocateMemory(Placement placement, size_t bytes);

/// Frees memory after the same wait. `pinned` is the kind that the calling function takes.
void freeMemory(void* address, bool pinned, const char* function);

/// These two wait for nothing. The memory may be used only between their places in the stream.
void* allocateOnStream(Stream& stream, size_t bytes);
void freeOnStream(Stream& stream, void* address, const char* function);

/// What a pointer refers to. Freed memory counts as pageable here, as it does for cudaPointerGetAttributes.
Placement placementOf(const void* address);

/// The bytes from a pointer to the end of its buffer, or 0 if it is in no live buffer.
size_t bytesFrom(const void* address);

size_t allocatedBytes(int device);

}  // namespace jccl::emulator
