#include "nccl/communicator.h"

#include <map>

#include "driver/faults.h"
#include "driver/handles.h"

namespace jccl::emulator {
namespace {

struct SplitOffer {
  int color;
  int key;
  uint64_t secret;
  Member member;
};

HandleTable<ncclComm_t, Communicator>& communicators() {
  static auto* table = new HandleTable<ncclComm_t, Communicator>(Resource::kCommunicator, "communicator");
  return *table;
}

// NCCL reads each of its variables once, when it first needs it.

bool communicatorsBlock() {
  static const bool block = variable("NCCL_COMM_BLOCKING") != "0";
  return block;
}

bool collectivesConnectLazily() {
  static const bool lazily = variable("NCCL_RUNTIME_CONNECT") != "0";
  return lazily;
}

}  // namespace

Communicator::Communicator(int device, int rank, int size)
    : device(device), rank(rank), size(size), blocking(communicatorsBlock()) {}

void Communicator::join(const ncclUniqueId& id) {
  Listener listener;
  Roster roster = checkIn(id, rank, size, describeSelf(listener.address(), device), abortFlag);
  connect(std::move(listener), std::move(roster), abortFlag);
}

std::shared_ptr<Communicator> Communicator::split(int color, int key) {
  Listener listener;
  std::vector<SplitOffer> offers(size);
  offers[rank] = {color, key, randomBits(), describeSelf(listener.address(), device)};
  mesh_->allGather(offers.data(), sizeof(SplitOffer), abortFlag);
  if (color == NCCL_SPLIT_NOCOLOR) return nullptr;

  std::multimap<int, int> parentRanksByKey;  // Equal keys keep their order.
  for (int parentRank = 0; parentRank < size; ++parentRank) {
    if (offers[parentRank].color == color) parentRanksByKey.emplace(offers[parentRank].key, parentRank);
  }
  Roster roster{offers[parentRanksByKey.begin()->second].secret, {}};
  int childRank = 0;
  for (const auto& entry : parentRanksByKey) {
    if (entry.second == rank) childRank = static_cast<int>(roster.members.size());
    roster.members.push_back(offers[entry.second].member);
  }
  auto child = std::make_shared<Communicator>(device, childRank, static_cast<int>(roster.members.size()));
  // The program has no handle on the child yet, so it is the parent's abort that must end the wait.
  child->connect(std::move(listener), std::move(roster), abortFlag);
  return child;
}

void Communicator::connect(Listener listener, Roster roster, const AbortFlag& abort) {
  mesh_.emplace(std::move(listener), std::move(roster), rank);
  if (!collectivesConnectLazily()) mesh_->connectRing(Channel::kCollective, abort);
}

bool Communicator::failed() const {
  const ncclResult_t current = status;
  return abortFlag.raised() || (current != ncclSuccess && current != ncclInProgress);
}

void Communicator::requireReady() const {
  const ncclResult_t current = status;
  require(current != ncclInProgress, ncclInvalidArgument, "the communicator is used while a call is in progress");
  if (current != ncclSuccess) throw Failure{current, ""};
}

void Communicator::beginCall() {
  ncclResult_t expected = ncclSuccess;
  status.compare_exchange_strong(expected, ncclInProgress);
}

void Communicator::finishCall(ncclResult_t result) {
  for (ncclResult_t healthy : {ncclInProgress, ncclSuccess}) {
    if (status.compare_exchange_strong(healthy, result)) return;
  }
}

void Communicator::joinBackgroundCall() {
  if (backgroundCall) std::exchange(backgroundCall, nullptr)->join();
}

ncclComm_t publish(std::shared_ptr<Communicator> communicator) { return communicators().add(std::move(communicator)); }

Visit::Visit(ncclComm_t handle, Kind kind, const char* function) : handle_(handle), kind_(kind), function_(function) {
  require(handle != nullptr, ncclInvalidArgument, "the communicator is NULL");
  communicator_ = communicators().get(handle, function);
  ++communicator_->visitors_;
  if (communicator_->closing_) violation("%s: another thread is aborting or destroying the communicator", function);
  if (kind == Kind::kExclusive && communicator_->busy_.exchange(true)) {
    violation("%s: another thread is inside a call on the communicator", function);
  }
}

Visit::~Visit() {
  if (kind_ == Kind::kExclusive) communicator_->busy_ = false;
  --communicator_->visitors_;
}

void Visit::beginClosing() const {
  communicator_->closing_ = true;
  if (communicator_->visitors_ > 1) violation("%s: another thread is inside a call on the communicator", function_);
}

void Visit::retireHandle() const { communicators().remove(handle_, function_); }

}  // namespace jccl::emulator
