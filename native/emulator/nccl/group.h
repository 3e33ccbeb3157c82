// Groups. Every call that involves peers goes through one: outside ncclGroupStart, it is a group of its own.
#pragma once

#include <functional>
#include <vector>

#include "driver/diagnostics.h"
#include "nccl/operation.h"

namespace jccl::emulator {

/// An init, split or finalize.
struct Management {
  ncclComm_t handle;
  std::function<void()> work;
};

/// A thread's open group.
class Group {
 public:
  static Group& ofThisThread();

  void start() { ++depth_; }
  void add(Operation operation) { operations_.push_back(std::move(operation)); }
  void add(Management management) { management_.push_back(std::move(management)); }

  /// Makes the outermost end() discard the group and return this status.
  void spoil(ncclResult_t status);

  /// The outermost end runs the group, and returns ncclInProgress if it goes on in the background.
  /// Faults of `function` are injected if `injectFaults` is set.
  ncclResult_t end(const char* function, bool injectFaults);

 private:
  ncclResult_t run(const char* function, bool injectFaults);

  int depth_ = 0;
  ncclResult_t error_ = ncclSuccess;
  std::vector<Operation> operations_;
  std::vector<Management> management_;
};

/// Keeps a failure's message for ncclGetLastError, and returns its status.
ncclResult_t recordFailure(const Failure& failure);

const char* lastFailureMessage();

}  // namespace jccl::emulator
