#include "nccl/work_queue.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>

#include "driver/diagnostics.h"
#include "nccl/operation.h"
#include "nccl/reduction.h"

namespace jccl::emulator {
namespace {

constexpr int kFirstVersionWithSmallQueue = 22200;
constexpr int kFirstVersionWithSparseCheckpoints = 22700;
constexpr int kFirstVersionWithAbortableQueue = 22902;
constexpr int kFirstVersionWithFusedBroadcasts = 22902;

// The emulated GPU's channels, and the sizes of NCCL's descriptions.
constexpr uint64_t kChannels = 32;
constexpr uint64_t kCollectiveBytes = 128;
constexpr uint64_t kTransferPairBytes = 48;
constexpr uint64_t kBroadcastPartBytes = 48;
constexpr uint64_t kBatchBytes = 16;
constexpr uint64_t kKernelArgumentBytes = 4096 - 32;

uint64_t queueCapacity() {
  static const uint64_t capacity = [] {
    const uint64_t chosen = std::strtoull(variable("NCCL_WORK_FIFO_BYTES").c_str(), nullptr, 0);
    return chosen != 0 && (chosen & (chosen - 1)) == 0 ? std::min(chosen, uint64_t{1} << 30) : uint64_t{1} << 20;
  }();
  return capacity;
}

bool fusesBroadcasts(const std::vector<const Operation*>& operations) {
  std::set<int> roots;
  for (const Operation* operation : operations) {
    if (operation->primitive == Primitive::kBroadcast) roots.insert(operation->peer);
  }
  return roots.size() > 1 && settings().ncclVersion >= kFirstVersionWithFusedBroadcasts;
}

/// It is 0 for a launch that fits into the kernel's arguments.
uint64_t queueBytes(const std::vector<const Operation*>& operations) {
  constexpr uint64_t kSmallestPartBytes = 256;
  const bool fused = fusesBroadcasts(operations);
  uint64_t bytes = 0;
  // The send to the rank that is some way ahead shares a description with the receive from the one as far behind.
  std::map<int, uint64_t> sendsByDistance;
  std::map<int, uint64_t> receivesByDistance;
  for (const Operation* operation : operations) {
    const int size = operation->communicator->size;
    const int ahead = (operation->peer - operation->communicator->rank + size) % size;
    if (operation->primitive == Primitive::kSend) {
      if (++sendsByDistance[ahead] > receivesByDistance[ahead]) bytes += kTransferPairBytes;
    } else if (operation->primitive == Primitive::kRecv) {
      const int behind = (size - ahead) % size;
      if (++receivesByDistance[behind] > sendsByDistance[behind]) bytes += kTransferPairBytes;
    } else if (fused && operation->primitive == Primitive::kBroadcast) {
      const uint64_t payload = operation->count * elementBytes(operation->type);
      bytes += kBroadcastPartBytes * std::min(kChannels, (payload + kSmallestPartBytes - 1) / kSmallestPartBytes);
    } else {
      bytes += kCollectiveBytes;
    }
  }
  return bytes + kBatchBytes * (kChannels + operations.size()) <= kKernelArgumentBytes ? 0 : bytes;
}

}  // namespace

void WorkQueue::reserve(const std::vector<const Operation*>& operations, const AbortFlag& abort) {
  const int version = settings().ncclVersion;
  if (version < kFirstVersionWithSmallQueue) return;
  uint64_t bytes = queueBytes(operations);
  // While kernels report their own progress, the first part of a long launch makes room for the rest.
  if (version < kFirstVersionWithSparseCheckpoints) bytes = std::min(bytes, queueCapacity());
  for (releaseFinished(); produced_ + bytes - consumed_ > queueCapacity(); releaseFinished()) {
    blocked_ = true;
    if (version >= kFirstVersionWithAbortableQueue && abort.raised()) {
      blocked_ = false;
      throw Failure{ncclInternalError, "the communicator was aborted"};
    }
    checkpoints_.empty() ? void(usleep(1000)) : checkpoints_.front().end.wait();
  }
  blocked_ = false;
  produced_ += bytes;
}

void WorkQueue::noteLaunched(const Marker& end) {
  const uint64_t spacing = settings().ncclVersion >= kFirstVersionWithSparseCheckpoints ? queueCapacity() / 8 : 0;
  const uint64_t previous = checkpoints_.empty() ? consumed_ : checkpoints_.back().position;
  if (produced_ - previous > spacing) checkpoints_.push_back({end, produced_});
  const std::lock_guard lock(mutex_);
  lastKernel_ = end;
}

Marker WorkQueue::lastKernel() const {
  const std::lock_guard lock(mutex_);
  return lastKernel_;
}

void WorkQueue::releaseFinished() {
  for (; !checkpoints_.empty() && checkpoints_.front().end.reached(); checkpoints_.pop_front()) {
    consumed_ = checkpoints_.front().position;
  }
}

}  // namespace jccl::emulator
