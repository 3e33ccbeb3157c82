// The links from one rank to its peers. As in NCCL, a link carries data one way and is made when first needed, by both
// ends at once.
#pragma once

#include <map>
#include <set>
#include <tuple>

#include "nccl/bootstrap.h"
#include "nccl/socket.h"

namespace jccl::emulator {

/// Traffic on one channel never waits for traffic on another.
enum class Channel : int { kCollective, kPointToPoint, kSplit };

enum class Direction : int { kOut, kIn };

struct Route {
  Channel channel;
  Direction direction;
  int peer;

  bool operator<(const Route& other) const {
    return std::tie(channel, direction, peer) < std::tie(other.channel, other.direction, other.peer);
  }
};

/// Used by one host thread at a time. Kernels are handed the descriptors of finished links.
class Mesh {
 public:
  Mesh(Listener listener, Roster roster, int rank)
      : listener_(std::move(listener)), roster_(std::move(roster)), rank_(rank) {}

  Route toNext(Channel channel) const;
  Route fromPrevious(Channel channel) const;

  // Connecting has three phases, so that one thread can do it for several ranks: all dial, all answer, all confirm.

  /// Starts on a link unless it exists. Waits for no peer.
  void dial(Route route, const AbortFlag& abort);

  /// Waits until the peers of all dialled inward links have dialled too.
  void answer(const AbortFlag& abort);

  /// Waits until the peers of all dialled outward links have answered.
  void confirm(const AbortFlag& abort);

  /// All three phases, for the links to both neighbours.
  void connectRing(Channel channel, const AbortFlag& abort);

  const Socket& link(Route route) const { return links_.at(route); }

  /// Exchanges equal blocks with all ranks, from the host. This rank's block of `blocks` is its contribution.
  void allGather(void* blocks, size_t blockBytes, const AbortFlag& abort);

 private:
  int size() const { return static_cast<int>(roster_.members.size()); }

  const Listener listener_;
  const Roster roster_;
  const int rank_;
  std::map<Route, Socket> links_;
  std::map<Route, Socket> earlyCallers_;  ///< Peers that dialled a link which this rank has not asked for yet.
  std::set<Route> unanswered_;
  std::set<Route> unconfirmed_;
};

}  // namespace jccl::emulator
