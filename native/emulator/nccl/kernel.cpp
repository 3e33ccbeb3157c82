#include "nccl/kernel.h"

#include <unistd.h>

#include <algorithm>
#include <list>
#include <map>
#include <set>

#include "driver/diagnostics.h"
#include "driver/faults.h"
#include "nccl/group.h"
#include "nccl/plan.h"

namespace jccl::emulator {
namespace {

constexpr unsigned kStopMicros = 20'000;

/// The send that matches a receive from the same rank, or the other way round; null if the group lacks it.
const Operation* selfPartner(const Operation& operation, const std::vector<Operation>& group) {
  std::vector<const Operation*> opposite;
  size_t index = 0;
  for (const Operation& other : group) {
    if (!other.isToSelf() || other.communicator != operation.communicator) continue;
    if (other.primitive != operation.primitive) {
      opposite.push_back(&other);
    } else if (&other < &operation) {
      ++index;
    }
  }
  return index < opposite.size() ? opposite[index] : nullptr;
}

bool usesLinks(const Operation& operation) { return operation.communicator->size > 1 && !operation.isToSelf(); }

/// A communicator's collectives run in order. Beside them, sends and receives run in batches: the k-th send to each
/// peer and the k-th receive from each are one batch, which starts when the one before has finished.
class Kernel {
 public:
  explicit Kernel(const std::vector<Operation>& operations) {
    std::map<Communicator*, Track*> collectives;
    std::map<std::tuple<Communicator*, Primitive, int>, size_t> transfers;
    for (const Operation& operation : operations) {
      Communicator* communicator = operation.communicator.get();
      Track* track = operation.isCollective() ? collectives[communicator] : nullptr;
      if (track == nullptr) {
        track = &tracks_.emplace_back();
        track->transfer = !operation.isCollective();
        const size_t batch = track->transfer ? transfers[{communicator, operation.primitive, operation.peer}]++ : 0;
        batches_.resize(std::max(batches_.size(), batch + 1));
        batches_[batch].push_back(track);
        if (!track->transfer) collectives[communicator] = track;
      }
      track->operations.push_back(&operation);
      plan(operation, operations, track->lane);
    }
  }

  void run() {
    for (const std::vector<Track*>& batch : batches_) {
      for (Track* track : batch) {
        if (!advance(*track)) waiting_.push_back(track);
      }
      while (std::any_of(waiting_.begin(), waiting_.end(), [](const Track* track) { return track->transfer; })) wait();
    }
    while (!waiting_.empty()) wait();
  }

 private:
  /// One send or receive, or all of a communicator's collectives.
  struct Track {
    bool transfer = false;
    Lane lane;
    std::vector<const Operation*> operations;

    Communicator& communicator() const { return *operations.front()->communicator; }
  };

  static void plan(const Operation& operation, const std::vector<Operation>& group, Lane& lane) {
    if (operation.fault != nullptr) {
      if (const auto status = operation.fault->status) {
        lane.compute([&operation, status] { operation.communicator->status = *status; });
      }
      lane.stall();
    } else if (operation.isCollective()) {
      planCollective(operation, lane);
    } else if (!operation.isToSelf()) {
      operation.primitive == Primitive::kSend ? planSend(operation, lane) : planReceive(operation, lane);
    } else if (operation.primitive == Primitive::kRecv) {
      planCopy(operation.output.data(), selfPartner(operation, group)->input.data(), operation.output.bytes(), lane);
    }
  }

  /// Sleeps until a waiting track can move, and moves it.
  void wait() {
    std::vector<pollfd> watched;
    bool anyFailed = false;  // An error in one track ends the communicator's others, but wakes none of them.
    for (const Track* track : waiting_) {
      watched.push_back(track->lane.awaited());
      watched.push_back({track->communicator().abortFlag().fd(), POLLIN, 0});
      anyFailed |= track->communicator().failed();
    }
    if (!anyFailed) poll(watched.data(), watched.size(), -1);
    size_t kept = 0;
    for (size_t i = 0; i < waiting_.size(); ++i) {
      const bool woken = anyFailed || watched[2 * i].revents != 0 || watched[2 * i + 1].revents != 0;
      if (!woken || !advance(*waiting_[i])) waiting_[kept++] = waiting_[i];
    }
    waiting_.resize(kept);
  }

  /// Returns true when the track has finished or given up. The stream cannot tell which.
  bool advance(Track& track) {
    while (!track.lane.finished()) {
      if (track.communicator().failed()) {
        // A kernel looks at its abort flag only now and then.
        if (!std::exchange(stopping_, true)) usleep(kStopMicros);
        for (const Operation* operation : track.operations) operation->output.fillWithGarbage();
        // Between hosts the proxy thread would have to pass the data on, and an abort ends that thread.
        const Operation& first = *track.operations.front();
        if (track.communicator().abortFlag().raised() && usesLinks(first) &&
            !track.communicator().mesh().isRemote(first.outRoute().peer)) {
          track.lane.sendTheRest();
        }
        return true;
      }
      if (track.lane.advance()) continue;
      const Operation& operation = *track.operations.front();
      if (!operation.remote || track.lane.lostSocket() != operation.inSocket) return false;
      track.communicator().status = recordFailure({ncclRemoteError, "a peer closed its connection"});
    }
    return true;
  }

  std::list<Track> tracks_;
  std::vector<std::vector<Track*>> batches_;
  std::vector<Track*> waiting_;
  bool stopping_ = false;
};

void connectLinks(std::vector<Operation>& operations) {
  const auto forEachLinked = [&](auto action) {
    for (Operation& operation : operations) {
      if (usesLinks(operation)) action(operation, operation.communicator->mesh(), operation.communicator->abortFlag());
    }
  };
  // A communicator's first collective makes the ring's links, whatever its algorithm.
  forEachLinked([](Operation& operation, Mesh& mesh, const AbortFlag&) {
    mesh.want(operation.outRoute());
    mesh.want(operation.inRoute());
  });
  forEachLinked([](Operation&, Mesh& mesh, const AbortFlag& abort) { mesh.dial(abort); });
  forEachLinked([](Operation&, Mesh& mesh, const AbortFlag& abort) { mesh.answer(abort); });
  forEachLinked([](Operation& operation, Mesh& mesh, const AbortFlag& abort) {
    mesh.confirm(abort);
    if (operation.isCollective()) operation.communicator->connectAlgorithm(operation.algorithm());
    operation.outSocket = mesh.link(operation.outRoute()).fd();
    operation.inSocket = mesh.link(operation.inRoute()).fd();
    operation.remote = mesh.isRemote(operation.inRoute().peer);
  });
}

}  // namespace

void checkKernel(const std::vector<Operation>& operations) {
  for (const Operation& operation : operations) {
    require(operation.queue->capturing == operations.front().queue->capturing, ncclInvalidUsage,
            "a group mixes capturing streams with others");
    if (!operation.isToSelf()) continue;
    const Operation* partner = selfPartner(operation, operations);
    require(partner != nullptr && partner->count == operation.count && partner->type == operation.type,
            ncclInvalidUsage, "a rank's send to itself needs a matching receive in the same group");
  }
}

void launchKernel(std::vector<Operation> operations) {
  connectLinks(operations);
  const std::shared_ptr<Stream> host = operations.front().queue;
  if (host->capturing) return;

  // The kernel joins all of the group's streams, and follows each communicator's previous kernel. A one-rank
  // collective is a plain copy, of which the communicator keeps no track.
  std::set<std::shared_ptr<Stream>> otherStreams;
  std::map<std::shared_ptr<Communicator>, std::vector<const Operation*>> communicators;
  for (Operation& operation : operations) {
    operation.fault = nextFault("kernel");
    if (operation.isCollective()) operation.sequence = ++operation.communicator->collectivesIssued;
    if (operation.queue != host) otherStreams.insert(operation.queue);
    if (operation.communicator->size > 1 || !operation.isCollective()) {
      communicators[operation.communicator].push_back(&operation);
    }
  }
  for (const auto& [communicator, own] : communicators) communicator->workQueue.reserve(own, communicator->abortFlag());
  std::vector<Marker> after;
  for (const auto& stream : otherStreams) after.push_back(stream->mark());
  for (const auto& entry : communicators) after.push_back(entry.first->workQueue.lastKernel());

  const Marker end = host->enqueue([group = std::move(operations)] { Kernel(group).run(); }, std::move(after));
  for (const auto& stream : otherStreams) stream->enqueue(nullptr, {end});
  for (const auto& entry : communicators) entry.first->workQueue.noteLaunched(end);
}

}  // namespace jccl::emulator
