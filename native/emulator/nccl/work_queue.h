// The queue in which a communicator describes its work to its kernels. A launch that finds it full blocks the caller.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <mutex>
#include <vector>

#include "driver/stream.h"
#include "nccl/socket.h"

namespace jccl::emulator {

struct Operation;

/// It belongs to the thread that launches. A revoke may use the const functions from another.
class WorkQueue {
 public:
  /// Waits for room for the operations of one launch.
  void reserve(const std::vector<const Operation*>& operations, const AbortFlag& abort);

  void noteLaunched(const Marker& end);

  Marker lastKernel() const;
  bool blocksItsCaller() const { return blocked_; }

 private:
  /// The queue is free up to `position` once `end` is reached.
  struct Checkpoint {
    Marker end;
    uint64_t position;
  };

  void releaseFinished();

  uint64_t produced_ = 0;
  uint64_t consumed_ = 0;
  std::deque<Checkpoint> checkpoints_;
  std::atomic<bool> blocked_{false};
  mutable std::mutex mutex_;
  Marker lastKernel_;
};

}  // namespace jccl::emulator
