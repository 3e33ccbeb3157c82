#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include "driver/diagnostics.h"

namespace jccl::emulator {

/// Maps the opaque handles of one kind to their objects. No value is given out twice, so a stale one is always caught.
template <typename Handle, typename Object>
class HandleTable {
 public:
  HandleTable(Resource resource, const char* noun)
      : resource_(resource), noun_(noun), first_((static_cast<uintptr_t>(resource) + 1) << 40), next_(first_) {}

  Handle add(std::shared_ptr<Object> object) {
    const std::lock_guard lock(mutex_);
    const uintptr_t value = next_;
    next_ += alignof(void*);
    objects_.emplace(value, std::move(object));
    countCreated(resource_);
    return reinterpret_cast<Handle>(value);
  }

  std::shared_ptr<Object> get(Handle handle, const char* function) {
    const std::lock_guard lock(mutex_);
    return find(handle, function)->second;
  }

  std::shared_ptr<Object> remove(Handle handle, const char* function) {
    const std::lock_guard lock(mutex_);
    countDestroyed(resource_);
    return std::move(objects_.extract(find(handle, function)).mapped());
  }

 private:
  auto find(Handle handle, const char* function) {
    const auto value = reinterpret_cast<uintptr_t>(handle);
    const auto entry = objects_.find(value);
    if (entry == objects_.end()) {
      const bool issued = value >= first_ && value < next_;
      violation("%s: %s %#lx %s", function, noun_, value, issued ? "is used after destroy" : "was never created");
    }
    return entry;
  }

  const Resource resource_;
  const char* const noun_;
  const uintptr_t first_;
  std::mutex mutex_;
  uintptr_t next_;
  std::map<uintptr_t, std::shared_ptr<Object>> objects_;
};

}  // namespace jccl::emulator
