#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <thread>

#include "driver/stream.h"
#include "nccl/mesh.h"
#include "nccl/work_queue.h"

namespace jccl::emulator {

/// The thread on which a non-blocking call finishes. The communicators of one group share it.
class BackgroundCall {
 public:
  explicit BackgroundCall(std::function<void()> body) : thread_(std::move(body)) {}

  void join() {
    std::call_once(joined_, [this] { thread_.join(); });
  }

 private:
  std::once_flag joined_;
  std::thread thread_;
};

enum class Algorithm { kRing, kTree, kPat };

/// One rank's communicator. Its plain members belong to the one thread that is inside a call, or to that call's
/// background thread; kernels touch only `status` and the abort flag.
class Communicator : public std::enable_shared_from_this<Communicator> {
 public:
  Communicator(int device, int rank, int size);

  /// Meets the other holders of the ID.
  void join(const ncclUniqueId& id);

  /// Meets the other ranks of this communicator, and returns this rank's part of the new one, or null for no colour.
  std::shared_ptr<Communicator> split(int color, int key);

  /// With lazy connecting, the first use of an algorithm waits for the other ranks' first use of it.
  void connectAlgorithm(Algorithm algorithm);

  /// Waits for this rank's kernels, and from version 2.31 for the host's other ranks.
  void finalize();

  /// Raises the abort flag until the kernels and the proxy thread have ended. A wait that begins later is not ended.
  void revoke();

  /// The part of a destroy or abort that waits. Only the last of a process's ranks to leave does anything: it finalizes
  /// them all, waits for their proxy threads, and then frees memory.
  void leave();

  /// True after an abort or an asynchronous error.
  bool failed() const;

  /// Fails unless the communicator has no call in progress and no asynchronous error.
  void requireReady() const;

  /// Makes the status ncclInProgress, unless it is an error.
  void beginCall();

  /// Makes the status the result of a call, unless a kernel has reported an error meanwhile.
  void finishCall(ncclResult_t result);

  void joinBackgroundCall();

  Mesh& mesh() { return *mesh_; }
  AbortFlag& abortFlag() const { return *abortFlag_; }

  const int device;
  const int rank;
  const int size;
  const bool blocking;

  std::atomic<ncclResult_t> status{ncclSuccess};  ///< What ncclCommGetAsyncError reports.
  std::atomic<bool> revoked{false};

  WorkQueue workQueue;
  uint64_t collectivesIssued = 0;
  bool finalized = false;
  std::shared_ptr<BackgroundCall> backgroundCall;

 private:
  friend class Visit;

  void connect(Listener listener, Roster roster, const AbortFlag& abort);
  static void finalizeTogether(const std::vector<Communicator*>& ranks);
  void joinProxy() const;

  std::shared_ptr<AbortFlag> abortFlag_ = std::make_shared<AbortFlag>();  ///< A split may share its parent's.
  std::optional<Mesh> mesh_;
  std::set<Algorithm> connectedAlgorithms_;
  uint64_t job_ = 0;  ///< The secret of the world, which its splits inherit.
  std::vector<Descriptor> multicastSlots_;
  Descriptor presence_;
  Descriptor proxyQueue_;
  std::atomic<int> visitors_{0};
  std::atomic<bool> busy_{false};
  std::atomic<bool> closing_{false};
};

/// Gives the communicator a handle.
ncclComm_t publish(std::shared_ptr<Communicator> communicator);

/// A thread's stay inside a call on a communicator. It enforces NCCL's rules on threads and handles.
class Visit {
 public:
  enum class Kind {
    kQuery,      ///< May overlap any call but the communicator's end.
    kExclusive,  ///< One thread at a time.
  };

  Visit(ncclComm_t handle, Kind kind, const char* function);
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit();

  /// From here on, no other thread may be inside any call on the communicator.
  void beginClosing() const;

  /// Makes the handle invalid.
  void retireHandle() const;

  const std::shared_ptr<Communicator>& communicator() const { return communicator_; }
  Communicator* operator->() const { return communicator_.get(); }

 private:
  const ncclComm_t handle_;
  const Kind kind_;
  const char* const function_;
  std::shared_ptr<Communicator> communicator_;
};

}  // namespace jccl::emulator
