#include "nccl/mesh.h"

namespace jccl::emulator {

Route Mesh::toNext(Channel channel) const { return {channel, Direction::kOut, (rank_ + 1) % size()}; }

Route Mesh::fromPrevious(Channel channel) const { return {channel, Direction::kIn, (rank_ + size() - 1) % size()}; }

void Mesh::dial(Route route, const AbortFlag& abort) {
  if (route.peer == rank_ || links_.count(route) > 0) return;
  if (route.direction == Direction::kIn) {
    unanswered_.insert(route);
    return;
  }
  unconfirmed_.insert(route);
  auto socket = Socket::connect(roster_.members[route.peer].address, abort);
  const Route seenByPeer{route.channel, Direction::kIn, rank_};
  if (socket && socket->write(roster_.secret, abort) && socket->write(seenByPeer, abort)) {
    links_.emplace(route, std::move(*socket));
  }
}

void Mesh::answer(const AbortFlag& abort) {
  for (;;) {
    for (auto route = unanswered_.begin(); route != unanswered_.end();) {
      if (auto caller = earlyCallers_.extract(*route)) {
        caller.mapped().write(true, abort);  // If the peer has died since, the kernel will hang.
        links_.insert(std::move(caller));
        route = unanswered_.erase(route);
      } else {
        ++route;
      }
    }
    if (unanswered_.empty()) return;
    Socket socket = listener_.accept(roster_.secret, abort);
    Route route;
    if (socket.read(route, abort)) earlyCallers_.emplace(route, std::move(socket));
  }
}

void Mesh::confirm(const AbortFlag& abort) {
  for (const Route& route : std::exchange(unconfirmed_, {})) {
    bool answered = false;
    if (links_.count(route) == 0 || !link(route).read(answered, abort)) abort.hang();
  }
}

void Mesh::connectRing(Channel channel, const AbortFlag& abort) {
  dial(toNext(channel), abort);
  dial(fromPrevious(channel), abort);
  answer(abort);
  confirm(abort);
}

void Mesh::allGather(void* blocks, size_t blockBytes, const AbortFlag& abort) {
  connectRing(Channel::kSplit, abort);
  const auto block = [&](int behind) {
    return static_cast<char*>(blocks) + (rank_ + size() - behind) % size() * blockBytes;
  };
  for (int step = 0; step + 1 < size(); ++step) {
    if (!link(toNext(Channel::kSplit)).write(block(step), blockBytes, abort) ||
        !link(fromPrevious(Channel::kSplit)).read(block(step + 1), blockBytes, abort)) {
      abort.hang();
    }
  }
}

}  // namespace jccl::emulator
