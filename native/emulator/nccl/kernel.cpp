#include "nccl/kernel.h"

#include <map>
#include <set>

#include "driver/diagnostics.h"
#include "driver/faults.h"
#include "nccl/plan.h"

namespace jccl::emulator {
namespace {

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

class Kernel {
 public:
  explicit Kernel(const std::vector<Operation>& operations) {
    for (const Operation& operation : operations) {
      Track& track = tracks_[{operation.communicator.get(), operation.outSocket}];
      track.communicator = operation.communicator.get();
      track.outputs.push_back(&operation.output);
      plan(operation, operations, track.lane);
    }
  }

  void run() {
    std::vector<Track*> waiting;
    for (auto& entry : tracks_) {
      if (!advance(entry.second)) waiting.push_back(&entry.second);
    }
    while (!waiting.empty()) {
      std::vector<pollfd> watched;
      bool anyFailed = false;  // An error in one track ends the communicator's others, but wakes none of them.
      for (const Track* track : waiting) {
        watched.push_back(track->lane.awaited());
        watched.push_back({track->communicator->abortFlag.fd(), POLLIN, 0});
        anyFailed |= track->communicator->failed();
      }
      if (!anyFailed) poll(watched.data(), watched.size(), -1);
      size_t kept = 0;
      for (size_t i = 0; i < waiting.size(); ++i) {
        const bool woken = anyFailed || watched[2 * i].revents != 0 || watched[2 * i + 1].revents != 0;
        if (!woken || !advance(*waiting[i])) waiting[kept++] = waiting[i];
      }
      waiting.resize(kept);
    }
  }

 private:
  /// The operations that share a link, and so run in order.
  struct Track {
    Communicator* communicator = nullptr;
    Lane lane;
    std::vector<const Region*> outputs;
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

  /// Returns true when the track has finished or given up. The stream cannot tell which.
  static bool advance(Track& track) {
    while (!track.lane.finished()) {
      if (track.communicator->failed()) {
        for (const Region* output : track.outputs) output->fillWithGarbage();
        return true;
      }
      if (!track.lane.advance()) return false;
    }
    return true;
  }

  std::map<std::pair<Communicator*, int>, Track> tracks_;
};

bool usesLinks(const Operation& operation) { return operation.communicator->size > 1 && !operation.isToSelf(); }

void connectLinks(std::vector<Operation>& operations) {
  const auto forEachLinked = [&](auto action) {
    for (Operation& operation : operations) {
      if (usesLinks(operation)) action(operation, operation.communicator->mesh(), operation.communicator->abortFlag);
    }
  };
  forEachLinked([](Operation& operation, Mesh& mesh, const AbortFlag& abort) {
    mesh.dial(operation.outRoute(), abort);
    if (operation.isCollective()) mesh.dial(operation.inRoute(), abort);
  });
  forEachLinked([](Operation&, Mesh& mesh, const AbortFlag& abort) { mesh.answer(abort); });
  forEachLinked([](Operation& operation, Mesh& mesh, const AbortFlag& abort) {
    mesh.confirm(abort);
    operation.outSocket = mesh.link(operation.outRoute()).fd();
    operation.inSocket = mesh.link(operation.inRoute()).fd();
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
  std::set<std::shared_ptr<Communicator>> communicators;
  for (Operation& operation : operations) {
    operation.fault = nextFault("kernel");
    if (operation.isCollective()) operation.sequence = ++operation.communicator->collectivesIssued;
    if (operation.queue != host) otherStreams.insert(operation.queue);
    if (operation.communicator->size > 1 || !operation.isCollective()) communicators.insert(operation.communicator);
  }
  std::vector<Marker> after;
  for (const auto& stream : otherStreams) after.push_back(stream->mark());
  for (const auto& communicator : communicators) after.push_back(communicator->lastKernel);

  const Marker end = host->enqueue([group = std::move(operations)] { Kernel(group).run(); }, std::move(after));
  for (const auto& stream : otherStreams) stream->enqueue(nullptr, {end});
  for (const auto& communicator : communicators) communicator->lastKernel = end;
}

}  // namespace jccl::emulator
