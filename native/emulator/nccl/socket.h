// Non-blocking TCP sockets, and waits on them that an abort can end. Local trouble is Failure{ncclSystemError}.
#pragma once

#include <netinet/in.h>

#include <atomic>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>

namespace jccl::emulator {

union Address {
  sockaddr_in6 v6;  // First and largest, so that {} clears every byte.
  sockaddr_in v4;
  sockaddr any;
};

class Descriptor {
 public:
  Descriptor() = default;

  /// Takes the result of the system call `origin`.
  Descriptor(int fd, const char* origin);

  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int fd() const { return fd_; }

 private:
  int fd_ = -1;
};

/// Holds a name against all processes for as long as the result lives. It is empty if the name is taken.
std::optional<Descriptor> claimName(const std::string& name);

bool isClaimed(const std::string& name);

/// Once raised, it makes every wait that was given it fail.
class AbortFlag {
 public:
  AbortFlag();

  void raise();
  void lower();
  bool raised() const { return raised_; }

  /// Becomes readable when the flag is raised.
  int fd() const { return event_.fd(); }

  void waitFor(int fd, short events) const;

  /// What waiting for a dead peer comes to.
  [[noreturn]] void hang() const;

 private:
  const Descriptor event_;
  std::atomic<bool> raised_{false};
};

class Socket {
 public:
  /// Empty if nothing listens there.
  static std::optional<Socket> connect(const Address& address, const AbortFlag& abort);

  explicit Socket(Descriptor descriptor);

  int fd() const { return descriptor_.fd(); }

  /// If set, the peer sees a reset when this socket is closed, as it is at the end of the process.
  void resetOnClose(bool reset) const;

  /// These two return false if the peer has gone.
  bool write(const void* data, size_t bytes, const AbortFlag& abort) const;
  bool read(void* data, size_t bytes, const AbortFlag& abort) const;

  template <typename T>
  bool write(const T& value, const AbortFlag& abort) const {
    return write(&value, sizeof value, abort);
  }

  template <typename T>
  bool read(T& value, const AbortFlag& abort) const {
    return read(&value, sizeof value, abort);
  }

 private:
  Descriptor descriptor_;
};

/// Listens on a free port of NCCL's interface. Connections open with a secret, which keeps out a rank that dials a
/// port whose earlier owner has gone.
class Listener {
 public:
  Listener();

  const Address& address() const { return address_; }

  /// Returns the next connection that opens with `secret`.
  Socket accept(uint64_t secret, const AbortFlag& abort) const;

 private:
  Address address_;
  Descriptor descriptor_;
};

}  // namespace jccl::emulator
