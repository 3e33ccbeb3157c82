#pragma once

#include <poll.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

namespace jccl::emulator {

/// Heads every message. A receiver that expects another one hangs, as mismatched calls do on hardware.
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
  void compute(std::function<void()> work);

  /// A step that never finishes.
  void stall();

  /// Working space for this lane's steps.
  char* scratch(size_t bytes);

  /// Works on the first unfinished step, and returns false if it has to wait.
  bool advance();

  bool finished() const { return next_ == steps_.size(); }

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

  std::vector<Step> steps_;
  size_t next_ = 0;
  size_t movedBytes_ = 0;  ///< Of the current message, signature included.
  Signature received_{};
  std::vector<std::unique_ptr<char[]>> scratch_;
};

}  // namespace jccl::emulator
