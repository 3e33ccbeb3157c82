#include "nccl/lane.h"

#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace jccl::emulator {

void Lane::send(int socket, const Signature& signature, const char* data, size_t bytes) {
  steps_.push_back({socket, POLLOUT, signature, const_cast<char*>(data), bytes, nullptr});
}

void Lane::receive(int socket, const Signature& signature, char* data, size_t bytes) {
  steps_.push_back({socket, POLLIN, signature, data, bytes, nullptr});
}

void Lane::compute(std::function<void()> work) { steps_.push_back({-1, 0, {}, nullptr, 0, std::move(work)}); }

void Lane::stall() { compute(nullptr); }

char* Lane::scratch(size_t bytes) { return scratch_.emplace_back(new char[bytes]).get(); }

bool Lane::advance() {
  if (lostSocket_ >= 0) return false;
  Step& step = steps_[next_];
  if (step.work) {
    step.work();
  } else if (!transfer(step)) {
    return false;
  }
  ++next_;
  movedBytes_ = 0;
  return true;
}

void Lane::sendTheRest() {
  for (; !finished() && lostSocket_ < 0; ++next_, movedBytes_ = 0) {
    if (steps_[next_].event == POLLOUT && !transfer(steps_[next_])) return;
  }
}

void Lane::dropIfReset(int socket) {
  pollfd state{socket, 0, 0};
  if (poll(&state, 1, 0) > 0) lostSocket_ = socket;
}

pollfd Lane::awaited() const { return {lostSocket_ >= 0 ? -1 : steps_[next_].socket, steps_[next_].event, 0}; }

bool Lane::transfer(Step& step) {
  const bool sending = step.event == POLLOUT;
  char* head = reinterpret_cast<char*>(sending ? &step.signature : &received_);
  while (step.socket >= 0) {
    if (movedBytes_ == sizeof(Signature) + step.bytes) return true;
    const size_t headDone = std::min(movedBytes_, sizeof(Signature));
    const size_t dataDone = movedBytes_ - headDone;
    iovec parts[] = {{head + headDone, sizeof(Signature) - headDone}, {step.data + dataDone, step.bytes - dataDone}};
    msghdr message{};
    message.msg_iov = parts;
    message.msg_iovlen = 2;
    const ssize_t moved = sending ? sendmsg(step.socket, &message, MSG_NOSIGNAL) : recvmsg(step.socket, &message, 0);
    if (moved < 0 && errno == EAGAIN) return false;
    if (moved > 0) movedBytes_ += moved;
    const bool mismatched = movedBytes_ >= sizeof(Signature) && std::memcmp(head, &step.signature, sizeof(Signature));
    if (moved <= 0) lostSocket_ = step.socket;
    if (moved <= 0 || mismatched) step.socket = -1;
  }
  return false;
}

}  // namespace jccl::emulator
