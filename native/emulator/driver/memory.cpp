#include "driver/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "driver/api.h"
#include "driver/capture.h"
#include "driver/device.h"
#include "driver/diagnostics.h"
#include "driver/settings.h"
#include "driver/stream.h"

namespace jccl::emulator {
namespace {

constexpr int kGarbageByte = 0xcd;
constexpr size_t kGarbageChunkBytes = size_t{1} << 16;
constexpr size_t kReservationBytes = size_t{1} << 30;
constexpr int kLazyMapping = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

char* mapPages(char* fixedAddress, size_t bytes, int protection) {
  void* pages = mmap(fixedAddress, bytes, protection, kLazyMapping | (fixedAddress ? MAP_FIXED : 0), -1, 0);
  require(pages != MAP_FAILED, cudaErrorMemoryAllocation);
  return static_cast<char*>(pages);
}

Resource resourceOf(MemoryKind kind) {
  return kind == MemoryKind::kPinned ? Resource::kPinnedMemory : Resource::kDeviceMemory;
}

}  // namespace

/// The bytes behind one buffer. Queued work shares them, so that a late use is reported instead of crashing.
class Allocation {
 public:
  Allocation(Placement placement, char* address, size_t bytes)
      : placement(placement),
        bytes_(bytes),
        storage_(mapPages(mapped() ? address : nullptr, bytes, PROT_READ | PROT_WRITE)),
        filled_(bytes / kGarbageChunkBytes + 1) {
    if (mapped()) touch(0, bytes);
  }

  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;

  ~Allocation() {
    if (mapped()) {
      mmap(storage_, bytes_, PROT_NONE, kLazyMapping | MAP_FIXED, -1, 0);
    } else {
      munmap(storage_, bytes_);
    }
  }

  /// Garbage is written at a chunk's first use, so that a large buffer costs only what is used of it.
  char* touch(size_t offset, size_t bytes) {
    const std::lock_guard lock(mutex_);
    for (size_t chunk = offset / kGarbageChunkBytes; chunk * kGarbageChunkBytes < offset + bytes; ++chunk) {
      if (filled_[chunk]) continue;
      const size_t start = chunk * kGarbageChunkBytes;
      std::memset(storage_ + start, kGarbageByte, std::min(kGarbageChunkBytes, bytes_ - start));
      filled_[chunk] = true;
    }
    return storage_ + offset;
  }

  const Placement placement;
  std::atomic<bool> ready{!placement.pooled};
  std::atomic<bool> freed{false};

 private:
  bool mapped() const { return placement.kind != MemoryKind::kDevice; }

  const size_t bytes_;
  char* const storage_;
  std::mutex mutex_;
  std::vector<bool> filled_;
};

namespace {

/// Every buffer that was ever allocated.
class AddressSpace {
 public:
  struct Entry {
    const char* start;
    size_t bytes;
    std::shared_ptr<Allocation> allocation;  ///< Null once freed.
  };

  static AddressSpace& instance() {
    static auto* space = new AddressSpace;
    return *space;
  }

  char* add(Placement placement, size_t bytes) {
    const std::lock_guard lock(mutex_);
    const bool onDevice = placement.kind == MemoryKind::kDevice;
    const size_t available = onDevice ? settings().bytesPerGpu - deviceBytes_[placement.device]
                                      : static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * pageBytes_;
    require(bytes <= available, cudaErrorMemoryAllocation);
    char* start = reserve(footprint(bytes));
    entries_.emplace(start, Entry{start, bytes, std::make_shared<Allocation>(placement, start, bytes)});
    if (onDevice) deviceBytes_[placement.device] += bytes;
    return start;
  }

  /// Returns null if the buffer was freed already.
  std::shared_ptr<Allocation> remove(const char* start) {
    const std::lock_guard lock(mutex_);
    Entry& entry = entries_.at(start);
    std::shared_ptr<Allocation> allocation = std::move(entry.allocation);
    if (allocation && allocation->placement.kind == MemoryKind::kDevice) {
      deviceBytes_[allocation->placement.device] -= entry.bytes;
    }
    return allocation;
  }

  /// The buffer that holds the address, or whose guard page does.
  std::optional<Entry> find(const char* address) {
    const std::lock_guard lock(mutex_);
    auto above = entries_.upper_bound(address);
    if (above == entries_.begin()) return std::nullopt;
    const Entry& entry = (--above)->second;
    return address < entry.start + footprint(entry.bytes) ? std::optional(entry) : std::nullopt;
  }

  size_t deviceBytes(int device) {
    const std::lock_guard lock(mutex_);
    return deviceBytes_[device];
  }

 private:
  size_t footprint(size_t bytes) const { return ((bytes + pageBytes_ - 1) / pageBytes_ + 1) * pageBytes_; }

  char* reserve(size_t bytes) {
    if (bytes > spareBytes_) {
      const size_t reservation = std::max(bytes, kReservationBytes);
      spare_ = mapPages(nullptr, reservation, PROT_NONE);
      spareBytes_ = reservation;
    }
    spare_ += bytes;
    spareBytes_ -= bytes;
    return spare_ - bytes;
  }

  const size_t pageBytes_ = sysconf(_SC_PAGESIZE);
  std::mutex mutex_;
  std::map<const char*, Entry> entries_;
  size_t deviceBytes_[kMaxGpus] = {};
  char* spare_ = nullptr;
  size_t spareBytes_ = 0;
};

char* addBuffer(Placement placement, size_t bytes) {
  char* address = AddressSpace::instance().add(placement, bytes);
  countCreated(resourceOf(placement.kind));
  return address;
}

/// Work that is already queued keeps the bytes, until the caller marks them as freed.
std::shared_ptr<Allocation> removeBuffer(void* address, bool pinned, const char* function) {
  const auto entry = AddressSpace::instance().find(static_cast<char*>(address));
  if (!entry || entry->start != address) violation("%s: %p is not the start of an allocation", function, address);
  const auto allocation = AddressSpace::instance().remove(entry->start);
  if (!allocation) violation("%s: double free of %p", function, address);
  const MemoryKind kind = allocation->placement.kind;
  if ((kind == MemoryKind::kPinned) != pinned) violation("%s: %p is the other kind of memory", function, address);
  countDestroyed(resourceOf(kind));
  return allocation;
}

}  // namespace

Region::Region(const void* address, size_t bytes, const char* function)
    : address_(static_cast<const char*>(address)), bytes_(bytes), function_(function) {
  const auto entry = bytes == 0 ? std::nullopt : AddressSpace::instance().find(address_);
  if (!entry) return;
  if (!entry->allocation) violation("%s: use after free of the buffer at %p", function, address);
  const size_t offset = address_ - entry->start;
  if (offset > entry->bytes || bytes > entry->bytes - offset) {
    violation("%s: out of bounds: %zu bytes at offset %zu of a buffer of %zu", function, bytes, offset, entry->bytes);
  }
  allocation_ = entry->allocation;
  offset_ = offset;
}

Placement Region::placement() const {
  return allocation_ ? allocation_->placement : Placement{MemoryKind::kPageable, 0};
}

bool Region::overlaps(const Region& other) const {
  return bytes_ > 0 && other.bytes_ > 0 && address_ < other.address_ + other.bytes_ &&
         other.address_ < address_ + bytes_;
}

char* Region::data() const {
  if (!allocation_) return const_cast<char*>(address_);
  if (allocation_->freed) violation("%s: use after free: %p was freed before the work ran", function_, address_);
  if (!allocation_->ready) violation("%s: %p is used before its stream has allocated it", function_, address_);
  return allocation_->touch(offset_, bytes_);
}

void Region::fillWithGarbage() const {
  if (bytes_ > 0) std::memset(data(), kGarbageByte, bytes_);
}

void* allocateMemory(Placement placement, size_t bytes) {
  requireNoCapture();
  if (bytes == 0) return nullptr;
  synchronizeAllDevices();
  return addBuffer(placement, bytes);
}

void freeMemory(void* address, bool pinned, const char* function) {
  requireNoCapture();
  if (address == nullptr) return;
  synchronizeAllDevices();
  removeBuffer(address, pinned, function)->freed = true;
}

void* allocateOnStream(Stream& stream, size_t bytes) {
  require(hasMemoryPools(stream.device), cudaErrorNotSupported);
  requireNoCapture();
  if (bytes == 0) return nullptr;
  char* address = addBuffer({MemoryKind::kDevice, stream.device, /*pooled=*/true}, bytes);
  stream.enqueue([allocation = AddressSpace::instance().find(address)->allocation] { allocation->ready = true; });
  return address;
}

void freeOnStream(Stream& stream, void* address, const char* function) {
  requireNoCapture();
  if (address == nullptr) return;
  stream.enqueue([allocation = removeBuffer(address, /*pinned=*/false, function)] { allocation->freed = true; });
}

Placement placementOf(const void* address) {
  const auto entry = AddressSpace::instance().find(static_cast<const char*>(address));
  const bool live = entry && entry->allocation && address < entry->start + entry->bytes;
  return live ? entry->allocation->placement : Placement{MemoryKind::kPageable, 0};
}

size_t bytesFrom(const void* address) {
  const auto* start = static_cast<const char*>(address);
  const auto entry = AddressSpace::instance().find(start);
  return entry && entry->allocation ? std::max<ptrdiff_t>(0, entry->start + entry->bytes - start) : 0;
}

size_t allocatedBytes(int device) { return AddressSpace::instance().deviceBytes(device); }

}  // namespace jccl::emulator
