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
enum class Channel : int { kCollective, kPointToPoint, kBootstrap, kHostBarrier };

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

  int rank() const { return rank_; }
  const Roster& roster() const { return roster_; }
  const Member& self() const { return roster_.members[rank_]; }

  /// True if NCCL would reach that peer over the network.
  bool isRemote(int peer) const { return roster_.members[peer].host != self().host; }

  /// The ranks of this host in ascending order, this one included.
  std::vector<int> hostRanks() const;

  Route toNext(Channel channel) const;
  Route fromPrevious(Channel channel) const;

  // Connecting has three phases, so that one thread can do it for several ranks: all dial, all answer, all confirm.

  /// Notes a link that the next dial() is to make, unless it exists.
  void want(Route route);

  /// Starts on the wanted links. Waits for no peer.
  void dial(const AbortFlag& abort);

  /// Waits until the peers of all dialled inward links have dialled too.
  void answer(const AbortFlag& abort);

  /// Waits until the peers of all dialled outward links have answered.
  void confirm(const AbortFlag& abort);

  /// All three phases, for the links to both neighbours.
  void connectRing(Channel channel, const AbortFlag& abort);

  const Socket& link(Route route) const { return links_.at(route); }

  /// Lets the messages that this rank has sent over the network arrive even if its process ends.
  void flush() const;

  /// Exchanges equal blocks with all ranks, from the host. This rank's block of `blocks` is its contribution.
  void allGather(void* blocks, size_t blockBytes, const AbortFlag& abort);

  void barrier(const AbortFlag& abort) { allGather(std::vector<char>(size()).data(), 1, abort); }

 private:
  struct Caller {
    Socket socket;
    int links;  ///< How many the caller is making with this rank at once.
  };

  int size() const { return static_cast<int>(roster_.members.size()); }
  int wantedLinks(Route route) const;
  void requireSameLinks(Route route, int theirs) const;
  void loseConnection(Route route, const AbortFlag& abort) const;

  const Listener listener_;
  const Roster roster_;
  const int rank_;
  std::map<Route, Socket> links_;
  std::map<Route, Caller> earlyCallers_;  ///< Peers that dialled a link which this rank has not asked for yet.
  std::set<Route> wanted_;
};

}  // namespace jccl::emulator
