#include "nccl/group.h"

#include <cstdio>
#include <list>
#include <set>

#include "driver/faults.h"
#include "nccl/kernel.h"

namespace jccl::emulator {
namespace {

// One buffer for the process, as in NCCL, so a message may be stale or another thread's.
char lastMessage[512];
std::mutex lastMessageMutex;

ncclResult_t attempt(const std::function<void()>& work) {
  try {
    work();
    return ncclSuccess;
  } catch (const Failure& failure) {
    return recordFailure(failure);
  }
}

/// Runs all at once, because they may be ranks that wait for each other. Returns the first failure.
ncclResult_t runManagement(const std::vector<Management>& calls) {
  std::vector<ncclResult_t> results(calls.size());
  std::vector<std::thread> threads;
  for (size_t i = 1; i < calls.size(); ++i) threads.emplace_back([&, i] { results[i] = attempt(calls[i].work); });
  results[0] = attempt(calls[0].work);
  for (std::thread& thread : threads) thread.join();
  for (const ncclResult_t result : results) {
    if (result != ncclSuccess) return result;
  }
  return ncclSuccess;
}

}  // namespace

Group& Group::ofThisThread() {
  thread_local Group group;
  return group;
}

void Group::spoil(ncclResult_t status) {
  if (depth_ > 0 && error_ == ncclSuccess && status != ncclInProgress) error_ = status;
}

ncclResult_t Group::end(const char* function, bool injectFaults) {
  require(depth_ > 0, ncclInvalidUsage, "ncclGroupEnd has no matching ncclGroupStart");
  if (--depth_ == 0) return std::exchange(*this, {}).run(function, injectFaults);
  if (injectFaults) injectFault(function);
  return ncclSuccess;
}

ncclResult_t Group::run(const char* function, bool injectFaults) {
  std::set<ncclComm_t> handles;
  for (const Operation& operation : operations_) handles.insert(operation.handle);
  for (const Management& management : management_) handles.insert(management.handle);
  std::list<Visit> visits;
  std::vector<std::shared_ptr<Communicator>> communicators;
  for (const ncclComm_t handle : handles) {
    communicators.push_back(visits.emplace_back(handle, Visit::Kind::kExclusive, function).communicator());
  }

  if (injectFaults) injectFault(function);
  if (error_ != ncclSuccess || communicators.empty()) return error_;
  require(operations_.empty() || management_.empty(), ncclInvalidUsage,
          "a group mixes communication with init, split or finalize");
  checkKernel(operations_);

  for (const auto& communicator : communicators) communicator->joinBackgroundCall();
  auto work = [operations = std::move(operations_), management = std::move(management_)]() mutable {
    return management.empty() ? attempt([&] { launchKernel(std::move(operations)); }) : runManagement(management);
  };
  if (communicators.front()->blocking) {
    const ncclResult_t result = work();
    for (const auto& communicator : communicators) communicator->finishCall(result);
    return result;
  }

  for (const auto& communicator : communicators) communicator->beginCall();
  const auto call = std::make_shared<BackgroundCall>([work = std::move(work), communicators]() mutable {
    randomDelay(1);
    const ncclResult_t result = work();
    for (const auto& communicator : communicators) communicator->finishCall(result);
  });
  for (const auto& communicator : communicators) communicator->backgroundCall = call;
  return ncclInProgress;
}

ncclResult_t recordFailure(const Failure& failure) {
  const std::lock_guard lock(lastMessageMutex);
  if (!failure.message.empty()) std::snprintf(lastMessage, sizeof lastMessage, "%s", failure.message.c_str());
  return failure.status;
}

const char* lastFailureMessage() { return lastMessage; }

}  // namespace jccl::emulator
