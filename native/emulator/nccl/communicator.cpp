#include "nccl/communicator.h"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "driver/faults.h"
#include "driver/handles.h"
#include "nccl/multicast.h"
#include "nccl/proxy.h"

namespace jccl::emulator {
namespace {

constexpr int kFirstLazyVersion = 22200;
constexpr int kFirstVersionWhoseAbortDropsClients = 22304;
constexpr int kFirstVersionWithHostBarrier = 23100;

// How long the proxy thread sleeps between two looks at the abort flag.
constexpr unsigned kRevokeMicros = 500'000;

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

bool usesCuMem() {
  static const bool uses = variable("NCCL_CUMEM_ENABLE") != "0";
  return uses;
}

bool collectivesConnectLazily() {
  static const bool lazily =
      settings().ncclVersion >= kFirstLazyVersion && usesCuMem() && variable("NCCL_RUNTIME_CONNECT") != "0";
  return lazily;
}

bool splitsShareResources() {
  static const bool share = variable("NCCL_COMM_SPLIT_SHARE_RESOURCES") == "1";
  return share;
}

/// In version 2.31, a rank that is alone on its host connects PAT, and waits for peers that skip it because they are
/// not.
bool connectsPatAlone(const Mesh& mesh) {
  std::set<uint64_t> hosts;
  for (const Member& member : mesh.roster().members) hosts.insert(member.host);
  return settings().ncclVersion / 100 == 231 && mesh.hostRanks().size() == 1 &&
         hosts.size() < mesh.roster().members.size();
}

/// Sets a rank aside until it is the last of its process to leave, and then returns them all.
std::vector<std::shared_ptr<Communicator>> collectLeavers(const std::shared_ptr<Communicator>& leaver) {
  static std::mutex mutex;
  static auto* leaversBySecret = new std::map<uint64_t, std::vector<std::shared_ptr<Communicator>>>;
  const Roster& roster = leaver->mesh().roster();
  const size_t expected = std::count_if(roster.members.begin(), roster.members.end(), [&](const Member& member) {
    return member.process == leaver->mesh().self().process;
  });
  const std::lock_guard lock(mutex);
  auto& leavers = (*leaversBySecret)[roster.secret];
  leavers.push_back(leaver);
  if (leavers.size() < expected) return {};
  return std::move(leaversBySecret->extract(roster.secret).mapped());
}

}  // namespace

Communicator::Communicator(int device, int rank, int size)
    : device(device), rank(rank), size(size), blocking(communicatorsBlock()) {}

void Communicator::join(const ncclUniqueId& id) {
  Listener listener;
  Roster roster = checkIn(id, rank, size, describeSelf(listener.address(), device), abortFlag());
  job_ = roster.secret;
  connect(std::move(listener), std::move(roster), abortFlag());
}

std::shared_ptr<Communicator> Communicator::split(int color, int key) {
  Listener listener;
  std::vector<SplitOffer> offers(size);
  offers[rank] = {color, key, randomBits(), describeSelf(listener.address(), device)};
  mesh_->allGather(offers.data(), sizeof(SplitOffer), abortFlag());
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
  child->job_ = job_;
  if (splitsShareResources()) child->abortFlag_ = abortFlag_;
  // The program has no handle on the child yet, so it is the parent's abort that must end the wait.
  child->connect(std::move(listener), std::move(roster), abortFlag());
  return child;
}

void Communicator::connect(Listener listener, Roster roster, const AbortFlag& abort) {
  mesh_.emplace(std::move(listener), std::move(roster), rank);
  presence_ = announcePresence(mesh_->roster().secret, rank);
  if (size == 1) return;
  // Since connecting can be lazy, the data buffers have a second slot. No emulated call would take it later.
  const int slots = collectivesConnectLazily() || settings().ncclVersion < kFirstLazyVersion ? 1 : 2;
  multicastSlots_ = takeMulticastSlots(*mesh_, job_, slots, abort);
  if (collectivesConnectLazily()) return;
  proxyQueue_ = reserveProxyQueue();
  mesh_->connectRing(Channel::kCollective, abort);
  if (connectsPatAlone(*mesh_)) abort.hang();
}

void Communicator::connectAlgorithm(Algorithm algorithm) {
  // The first was connected with the ring's links.
  if (collectivesConnectLazily() && connectedAlgorithms_.insert(algorithm).second && connectedAlgorithms_.size() > 1) {
    mesh_->barrier(abortFlag());
  }
}

void Communicator::finalize() { finalizeTogether({this}); }

void Communicator::revoke() {
  abortFlag().raise();
  workQueue.lastKernel().wait();
  presence_ = {};
  usleep(kRevokeMicros);
  if (mesh_) joinProxy();
  abortFlag().lower();
}

void Communicator::leave() {
  if (!mesh_) return;
  const auto leavers = collectLeavers(shared_from_this());
  if (leavers.empty()) return;
  std::vector<Communicator*> unfinalized;
  for (const auto& leaver : leavers) {
    if (!leaver->finalized && !leaver->revoked) unfinalized.push_back(leaver.get());
  }
  finalizeTogether(unfinalized);
  if (abortFlag().raised()) usleep(settings().abortMillis * 1000);
  for (const auto& leaver : leavers) {
    if (!leaver->revoked) leaver->joinProxy();
    leaver->multicastSlots_.clear();
  }
  synchronizeAllDevices();
}

void Communicator::finalizeTogether(const std::vector<Communicator*>& ranks) {
  std::vector<Communicator*> healthy;
  for (Communicator* rank : ranks) {
    rank->workQueue.lastKernel().wait();
    if (!rank->abortFlag().raised()) healthy.push_back(rank);
  }
  for (Communicator* rank : healthy) rank->mesh().flush();
  if (settings().ncclVersion >= kFirstVersionWithHostBarrier) {
    // Making links is the barrier: it waits for the other end, and hangs if that has gone.
    for (Communicator* rank : healthy) {
      for (const int peer : rank->mesh().hostRanks()) {
        rank->mesh().want({Channel::kHostBarrier, Direction::kOut, peer});
        rank->mesh().want({Channel::kHostBarrier, Direction::kIn, peer});
      }
    }
    for (const auto phase : {&Mesh::dial, &Mesh::answer, &Mesh::confirm}) {
      for (Communicator* rank : healthy) (rank->mesh().*phase)(rank->abortFlag());
    }
  }
  for (Communicator* rank : ranks) rank->presence_ = {};
}

// A proxy thread runs until its clients have disconnected. An abort or revoke makes it drop them, but only where each
// rank has a process of its own.
void Communicator::joinProxy() const {
  const std::vector<int> clients = mesh_->hostRanks();
  const Roster& roster = mesh_->roster();
  std::set<uint64_t> processes;
  for (const int client : clients) processes.insert(roster.members[client].process);
  const bool dropsClients = processes.size() == clients.size() && usesCuMem() &&
                            settings().ncclVersion >= kFirstVersionWhoseAbortDropsClients;
  const bool multicast = servesMulticast(*mesh_);
  if (abortFlag().raised() ? multicast && !dropsClients : multicast || usesCuMem()) {
    for (const int client : clients) awaitDeparture(roster.secret, client);
  }
}

bool Communicator::failed() const {
  const ncclResult_t current = status;
  return abortFlag().raised() || (current != ncclSuccess && current != ncclInProgress);
}

void Communicator::requireReady() const {
  const ncclResult_t current = status;
  require(current != ncclInProgress, ncclInvalidArgument, "the communicator is used while a call is in progress");
  require(!revoked, ncclInvalidUsage, "the communicator was revoked");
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
