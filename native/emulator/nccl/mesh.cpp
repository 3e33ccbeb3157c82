#include "nccl/mesh.h"

#include "driver/diagnostics.h"

namespace jccl::emulator {

std::vector<int> Mesh::hostRanks() const {
  std::vector<int> ranks;
  for (int rank = 0; rank < size(); ++rank) {
    if (!isRemote(rank)) ranks.push_back(rank);
  }
  return ranks;
}

Route Mesh::toNext(Channel channel) const { return {channel, Direction::kOut, (rank_ + 1) % size()}; }

Route Mesh::fromPrevious(Channel channel) const { return {channel, Direction::kIn, (rank_ + size() - 1) % size()}; }

void Mesh::want(Route route) {
  if (route.peer != rank_ && links_.count(route) == 0) wanted_.insert(route);
}

void Mesh::dial(const AbortFlag& abort) {
  for (const Route& route : wanted_) {
    if (route.direction == Direction::kIn || links_.count(route) > 0) continue;
    auto socket = Socket::connect(roster_.members[route.peer].address, abort);
    const Route seenByPeer{route.channel, Direction::kIn, rank_};
    if (!socket || !socket->write(roster_.secret, abort) || !socket->write(seenByPeer, abort) ||
        !socket->write(wantedLinks(route), abort)) {
      loseConnection(route, abort);
    }
    if (route.channel == Channel::kPointToPoint && isRemote(route.peer)) socket->resetOnClose(true);
    links_.emplace(route, std::move(*socket));
  }
}

void Mesh::answer(const AbortFlag& abort) {
  for (const Route& route : wanted_) {
    if (route.direction == Direction::kOut || links_.count(route) > 0) continue;
    while (earlyCallers_.count(route) == 0) {
      Socket socket = listener_.accept(roster_.secret, abort);
      Route called;
      int links = 0;
      if (socket.read(called, abort) && socket.read(links, abort)) {
        earlyCallers_.emplace(called, Caller{std::move(socket), links});
      }
    }
    Caller& caller = earlyCallers_.at(route);
    requireSameLinks(route, caller.links);
    caller.socket.write(wantedLinks(route), abort);  // If the peer has died since, the kernel will find out.
    links_.emplace(route, std::move(caller.socket));
    earlyCallers_.erase(route);
  }
}

void Mesh::confirm(const AbortFlag& abort) {
  for (const Route& route : wanted_) {
    if (route.direction == Direction::kIn) continue;
    int links = 0;
    if (!link(route).read(links, abort)) loseConnection(route, abort);
    requireSameLinks(route, links);
  }
  wanted_.clear();
}

void Mesh::connectRing(Channel channel, const AbortFlag& abort) {
  want(toNext(channel));
  want(fromPrevious(channel));
  dial(abort);
  answer(abort);
  confirm(abort);
}

void Mesh::flush() const {
  for (const auto& [route, socket] : links_) socket.resetOnClose(false);
}

void Mesh::allGather(void* blocks, size_t blockBytes, const AbortFlag& abort) {
  connectRing(Channel::kBootstrap, abort);
  const auto block = [&](int behind) {
    return static_cast<char*>(blocks) + (rank_ + size() - behind) % size() * blockBytes;
  };
  for (int step = 0; step + 1 < size(); ++step) {
    if (!link(toNext(Channel::kBootstrap)).write(block(step), blockBytes, abort) ||
        !link(fromPrevious(Channel::kBootstrap)).read(block(step + 1), blockBytes, abort)) {
      loseConnection(toNext(Channel::kBootstrap), abort);
    }
  }
}

int Mesh::wantedLinks(Route route) const {
  return static_cast<int>(wanted_.count({route.channel, Direction::kOut, route.peer}) +
                          wanted_.count({route.channel, Direction::kIn, route.peer}));
}

// NCCL connects in rounds, to the rank that many ahead and from the one that many behind. Where those are one rank, a
// single message describes both links, and a rank that expects the shorter message refuses the longer.
void Mesh::requireSameLinks(Route route, int theirs) const {
  const bool opposite = 2 * (route.peer - rank_) % size() == 0;
  const int mine = wantedLinks(route);
  if (opposite && theirs > mine) {
    throw Failure{ncclInternalError,
                  format("Message truncated : received %d bytes instead of %d", theirs * 256, mine * 256)};
  }
}

// Shared memory does not notice that its other side has died.
void Mesh::loseConnection(Route route, const AbortFlag& abort) const {
  if (route.channel != Channel::kBootstrap && !isRemote(route.peer)) abort.hang();
  throw Failure{ncclRemoteError, "a peer closed its connection"};
}

}  // namespace jccl::emulator
