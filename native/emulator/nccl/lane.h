#pragma once

#include <poll.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

namespace jccl::emulator {

/// Heads every message of a collective. A receiver that expects another one hangs, as mismatched calls may on hardware.
struct Signature {
  uint64_t sequence;
  uint64_t count;
  int primitive;
  int type;
  int op;
  int root;
};

/// Steps that must happen in order. A lane never blocks, so one thread can keep many of them moving.
class Lane {
 public:
  void send(int socket, const Signature& signature, const char* data, size_t bytes);
  void receive(int socket, const Signature& signature, char* data, size_t bytes);

  /// The work may add steps.
  void compute(std::function<void()> work);

  /// A step that never finishes.
  void stall();

  /// Working space for this lane's steps.
  char* scratch(size_t bytes);

  /// Works on the first unfinished step, and returns false if it has to wait.
  bool advance();

  /// Makes the sends that are left, as far as their sockets take them, without receiving or computing anything.
  void sendTheRest();

  bool finished() const { return next_ == steps_.size(); }

  /// The socket whose peer has gone, or -1. The lane then never finishes.
  int lostSocket() const { return lostSocket_; }

  /// Loses the socket if its peer has reset it, although the data that came before is still there.
  void dropIfReset(int socket);

  /// What the lane is waiting for. The descriptor is -1 if that will never come.
  pollfd awaited() const;

 private:
  struct Step {
    int socket;
    short event;
    Signature signature;
    char* data;
    size_t bytes;
    std::function<void()> work;
  };

  bool transfer(Step& step);

  std::deque<Step> steps_;
  size_t next_ = 0;
  size_t movedBytes_ = 0;  ///< Of the current message, signature included.
  Signature received_{};
  int lostSocket_ = -1;
  std::vector<std::unique_ptr<char[]>> scratch_;
};

}  // namespace jccl::emulator
