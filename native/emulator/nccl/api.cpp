#include "nccl/api.h"

#include <iterator>

#include "driver/device.h"
#include "driver/faults.h"
#include "nccl/group.h"
#include "nccl/interface.h"
#include "nccl/kernel.h"

using namespace jccl::emulator;

namespace {

// From this version on, a refused ncclCommDestroy leaves its thread inside a group.
constexpr int kFirstVersionWithLeakyDestroy = 22903;
constexpr int kFirstVersionWithRevoke = 22807;

/// Runs a body that is given the function's name, and turns its Failure into a status.
template <typename Body>
ncclResult_t plainCall(const char* function, Body body) {
  try {
    body(function);
    return ncclSuccess;
  } catch (const Failure& failure) {
    return recordFailure(failure);
  }
}

ncclResult_t endGroup(const char* function, bool injectFaults) {
  Group& group = Group::ofThisThread();
  ncclResult_t result = ncclSuccess;
  const ncclResult_t failure = plainCall(function, [&](const char*) { result = group.end(function, injectFaults); });
  group.spoil(failure);
  return failure != ncclSuccess ? failure : result;
}

/// The same for a body that adds to the thread's group.
template <typename Body>
ncclResult_t groupedCall(const char* function, Body body) {
  Group& group = Group::ofThisThread();
  group.start();
  const ncclResult_t added = plainCall(function, body);
  group.spoil(added);
  const ncclResult_t ended = endGroup(function, /*injectFaults=*/false);
  return added != ncclSuccess ? added : ended;
}

template <typename T>
T& result(T* pointer) {
  require(pointer != nullptr, ncclInvalidArgument, "an out-parameter is NULL");
  return *pointer;
}

/// NCCL switches to a communicator's device and back with cudaSetDevice, so a thread without a context ends up with
/// device 0's.
int touchCurrentDevice() {
  require(deviceCount() > 0, ncclUnhandledCudaError, "no device is visible");
  return contextDevice();
}

/// The start of a call that needs a healthy communicator.
void enter(const Visit& visit, const char* function) {
  injectFault(function);
  touchCurrentDevice();
  visit->requireReady();
}

Operation checkedOperation(const Arguments& arguments, const Visit& visit) {
  try {
    return {arguments, visit.communicator()};
  } catch (const Failure& failure) {
    if (!visit->blocking) visit->status = failure.status;
    throw;
  }
}

ncclResult_t issue(const Arguments& arguments) {
  return groupedCall(arguments.function, [&](const char* function) {
    const Visit visit(arguments.handle, Visit::Kind::kExclusive, function);
    enter(visit, function);
    Operation operation = checkedOperation(arguments, visit);
    if (operation.isCollective() && operation.count == 0) return;
    if (operation.isCollective() && visit->size == 1) {
      launchKernel({std::move(operation)});  // At once, even inside a group.
    } else {
      Group::ofThisThread().add(std::move(operation));
    }
  });
}

template <typename Read>
ncclResult_t query(const char* name, ncclComm_t comm, int* answer, Read read) {
  return plainCall(name, [&](const char* function) {
    const Visit visit(comm, Visit::Kind::kQuery, function);
    injectFault(function);
    result(answer) = read(*visit.communicator());
  });
}

void logEnd(const Visit& visit, const char* function) {
  logCall("%s rank=%d size=%d device=%d", function, visit->rank, visit->size, visit->device);
}

void finishClosing(const Visit& visit) {
  visit->joinBackgroundCall();
  visit->leave();
  visit.retireHandle();
}

}  // namespace

ncclResult_t ncclGetVersion(int* version) {
  return plainCall(__func__, [&](const char* function) {
    injectFault(function);
    result(version) = settings().ncclVersion;
  });
}

const char* ncclGetErrorString(ncclResult_t status) {
  static constexpr const char* kTexts[] = {"no error",       "unhandled cuda error", "unhandled system error",
                                           "internal error", "invalid argument",     "invalid usage",
                                           "remote error",   "operation in progress"};
  return static_cast<size_t>(status) < std::size(kTexts) ? kTexts[status] : "unknown result code";
}

const char* ncclGetLastError(ncclComm_t) { return lastFailureMessage(); }

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  return plainCall(__func__, [&](const char* function) {
    injectFault(function);
    ncclUniqueId& created = result(id);
    created = createUniqueId();
    logCall("%s id=%016lx interface=%s", function, fingerprint(created), chosenInterface().name.c_str());
  });
}

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int size, ncclUniqueId id, int rank) {
  std::shared_ptr<Communicator> communicator;
  const ncclResult_t status = groupedCall(__func__, [&](const char* function) {
    logCall("%s rank=%d size=%d device=%d id=%016lx", function, rank, size, boundDevice().value_or(0), fingerprint(id));
    result(comm) = nullptr;
    injectFault(function);
    require(rank >= 0 && rank < size, ncclInvalidArgument, "invalid rank or number of ranks");
    communicator = std::make_shared<Communicator>(touchCurrentDevice(), rank, size);
    communicator->beginCall();
    *comm = publish(communicator);
    Group::ofThisThread().add(Management{*comm, [communicator, id] { communicator->join(id); }});
  });
  // A handle whose init fails later, in a group or in the background, stays and must be aborted.
  if (communicator && status != ncclSuccess && status != ncclInProgress) {
    Visit(std::exchange(*comm, nullptr), Visit::Kind::kExclusive, __func__).retireHandle();
  }
  return status;
}

ncclResult_t ncclCommSplit(ncclComm_t comm, int color, int key, ncclComm_t* child, void* config) {
  const ncclResult_t status = groupedCall(__func__, [&](const char* function) {
    const Visit visit(comm, Visit::Kind::kExclusive, function);
    logCall("%s rank=%d size=%d color=%d key=%d", function, visit->rank, visit->size, color, key);
    result(child) = nullptr;
    enter(visit, function);
    require(config == nullptr, ncclInvalidArgument, "the emulator takes no ncclConfig_t");
    Group::ofThisThread().add(Management{comm, [parent = visit.communicator(), color, key, child] {
                                           if (auto part = parent->split(color, key)) *child = publish(std::move(part));
                                         }});
  });
  return status == ncclInProgress ? ncclSuccess : status;  // As NCCL does, though *child is yet to be written.
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
  if (comm == nullptr) return ncclSuccess;
  return groupedCall(__func__, [&](const char* function) {
    const Visit visit(comm, Visit::Kind::kExclusive, function);
    enter(visit, function);
    require(!std::exchange(visit->finalized, true), ncclInvalidArgument, "the communicator was finalized before");
    Group::ofThisThread().add(Management{comm, [communicator = visit.communicator()] { communicator->finalize(); }});
  });
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  if (comm == nullptr) return ncclSuccess;
  return plainCall(__func__, [&](const char* function) {
    const Visit visit(comm, Visit::Kind::kExclusive, function);
    logEnd(visit, function);
    if (visit->status != ncclSuccess && settings().ncclVersion >= kFirstVersionWithLeakyDestroy) {
      Group::ofThisThread().start();
    }
    if (!visit->revoked) enter(visit, function);
    visit.beginClosing();
    finishClosing(visit);
  });
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  if (comm == nullptr) return ncclSuccess;
  return plainCall(__func__, [&](const char* function) {
    const Visit visit(comm, Visit::Kind::kExclusive, function);
    logEnd(visit, function);
    injectFault(function);
    touchCurrentDevice();
    visit.beginClosing();
    visit->abortFlag().raise();
    finishClosing(visit);
  });
}

ncclResult_t ncclCommRevoke(ncclComm_t comm, int flags) {
  if (settings().ncclVersion < kFirstVersionWithRevoke) {
    violation("symbol lookup error: NCCL %d has no %s", settings().ncclVersion, __func__);
  }
  if (comm == nullptr) return ncclSuccess;
  return plainCall(__func__, [&](const char* function) {
    const Visit visit(comm, Visit::Kind::kQuery, function);
    logEnd(visit, function);
    injectFault(function);
    require(flags == 0 && !visit->revoked.exchange(true), ncclInvalidArgument, "bad flags, or a second revoke");
    if (visit->workQueue.blocksItsCaller()) {
      violation("%s: another thread is waiting for room in the work queue, which has no lock", function);
    }
    visit->revoke();
  });
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* status) {
  return query(__func__, comm, status, [](const Communicator& communicator) { return communicator.status.load(); });
}

ncclResult_t ncclCommCount(ncclComm_t comm, int* size) {
  return query(__func__, comm, size, [](const Communicator& communicator) {
    communicator.requireReady();
    return communicator.size;
  });
}

ncclResult_t ncclCommUserRank(ncclComm_t comm, int* rank) {
  return query(__func__, comm, rank, [](const Communicator& communicator) {
    communicator.requireReady();
    return communicator.rank;
  });
}

ncclResult_t ncclGroupStart() {
  return plainCall(__func__, [](const char* function) {
    injectFault(function);
    Group::ofThisThread().start();
  });
}

ncclResult_t ncclGroupEnd() { return endGroup(__func__, /*injectFaults=*/true); }

ncclResult_t ncclAllReduce(const void* send, void* recv, size_t count, ncclDataType_t type, ncclRedOp_t op,
                           ncclComm_t comm, cudaStream_t stream) {
  return issue({__func__, Primitive::kAllReduce, send, recv, count, type, op, 0, comm, stream});
}

ncclResult_t ncclBroadcast(const void* send, void* recv, size_t count, ncclDataType_t type, int root, ncclComm_t comm,
                           cudaStream_t stream) {
  return issue({__func__, Primitive::kBroadcast, send, recv, count, type, {}, root, comm, stream});
}

ncclResult_t ncclReduce(const void* send, void* recv, size_t count, ncclDataType_t type, ncclRedOp_t op, int root,
                        ncclComm_t comm, cudaStream_t stream) {
  return issue({__func__, Primitive::kReduce, send, recv, count, type, op, root, comm, stream});
}

ncclResult_t ncclAllGather(const void* send, void* recv, size_t count, ncclDataType_t type, ncclComm_t comm,
                           cudaStream_t stream) {
  return issue({__func__, Primitive::kAllGather, send, recv, count, type, {}, 0, comm, stream});
}

ncclResult_t ncclReduceScatter(const void* send, void* recv, size_t count, ncclDataType_t type, ncclRedOp_t op,
                               ncclComm_t comm, cudaStream_t stream) {
  return issue({__func__, Primitive::kReduceScatter, send, recv, count, type, op, 0, comm, stream});
}

ncclResult_t ncclSend(const void* send, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  return issue({__func__, Primitive::kSend, send, nullptr, count, type, {}, peer, comm, stream});
}

ncclResult_t ncclRecv(void* recv, size_t count, ncclDataType_t type, int peer, ncclComm_t comm, cudaStream_t stream) {
  return issue({__func__, Primitive::kRecv, nullptr, recv, count, type, {}, peer, comm, stream});
}
