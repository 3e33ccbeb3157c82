#include "nccl/socket.h"

#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>

#include "driver/diagnostics.h"
#include "nccl/api.h"
#include "nccl/interface.h"

namespace jccl::emulator {
namespace {

int checked(int result, const char* systemCall) {
  if (result < 0) throw Failure{ncclSystemError, format("%s failed: %m", systemCall)};
  return result;
}

Descriptor openSocket(const Address& address) {
  return {socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "socket"};
}

/// Binds or connects a new socket to a name in the abstract namespace, which the kernel frees with its socket.
std::optional<Descriptor> useName(const std::string& name, int (*use)(int, const sockaddr*, socklen_t)) {
  sockaddr_un address{AF_UNIX, {}};
  ("gpu-emulator-" + name).copy(address.sun_path + 1, sizeof address.sun_path - 1);
  Descriptor descriptor(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), "socket");
  if (use(descriptor.fd(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) return std::nullopt;
  return descriptor;
}

template <typename Transfer>
bool transferAll(int fd, short event, size_t bytes, const AbortFlag& abort, Transfer transfer) {
  for (size_t done = 0; done < bytes;) {
    const ssize_t moved = transfer(done);
    if (moved > 0) {
      done += moved;
    } else if (moved < 0 && errno == EAGAIN) {
      abort.waitFor(fd, event);
    } else {
      return false;
    }
  }
  return true;
}

}  // namespace

Descriptor::Descriptor(int fd, const char* origin) : fd_(checked(fd, origin)) {}

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

std::optional<Descriptor> claimName(const std::string& name) { return useName(name, bind); }

bool isClaimed(const std::string& name) { return useName(name, connect).has_value(); }

AbortFlag::AbortFlag() : event_(eventfd(0, EFD_CLOEXEC), "eventfd") {}

void AbortFlag::raise() {
  raised_ = true;
  eventfd_write(fd(), 1);
}

void AbortFlag::lower() {
  eventfd_t count = 0;
  if (raised_.exchange(false)) eventfd_read(fd(), &count);
}

void AbortFlag::waitFor(int fd, short events) const {
  pollfd watched[] = {{fd, events, 0}, {event_.fd(), POLLIN, 0}};
  while (poll(watched, 2, -1) < 0) continue;
  require(!raised_, ncclInternalError, "the communicator was aborted");
}

void AbortFlag::hang() const {
  for (;;) waitFor(-1, 0);
}

std::optional<Socket> Socket::connect(const Address& address, const AbortFlag& abort) {
  Socket socket(openSocket(address));
  if (::connect(socket.fd(), &address.any, sizeof address) < 0 && errno != EINPROGRESS) {
    if (errno == ECONNREFUSED) return std::nullopt;
    checked(-1, "connect");
  }
  abort.waitFor(socket.fd(), POLLOUT);
  int error = 0;
  socklen_t length = sizeof error;
  checked(getsockopt(socket.fd(), SOL_SOCKET, SO_ERROR, &error, &length), "getsockopt");
  return error == 0 ? std::optional(std::move(socket)) : std::nullopt;
}

Socket::Socket(Descriptor descriptor) : descriptor_(std::move(descriptor)) {
  const int on = 1;
  checked(setsockopt(fd(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "setsockopt");
}

void Socket::resetOnClose(bool reset) const {
  const linger setting{reset, 0};
  checked(setsockopt(fd(), SOL_SOCKET, SO_LINGER, &setting, sizeof setting), "setsockopt");
}

bool Socket::write(const void* data, size_t bytes, const AbortFlag& abort) const {
  return transferAll(fd(), POLLOUT, bytes, abort, [&](size_t done) {
    return send(fd(), static_cast<const char*>(data) + done, bytes - done, MSG_NOSIGNAL);
  });
}

bool Socket::read(void* data, size_t bytes, const AbortFlag& abort) const {
  return transferAll(fd(), POLLIN, bytes, abort,
                     [&](size_t done) { return recv(fd(), static_cast<char*>(data) + done, bytes - done, 0); });
}

Listener::Listener() : address_(chosenInterface().address), descriptor_(openSocket(address_)) {
  socklen_t length = sizeof address_;
  checked(bind(descriptor_.fd(), &address_.any, length), "bind");
  checked(listen(descriptor_.fd(), SOMAXCONN), "listen");
  checked(getsockname(descriptor_.fd(), &address_.any, &length), "getsockname");
}

Socket Listener::accept(uint64_t secret, const AbortFlag& abort) const {
  for (;;) {
    abort.waitFor(descriptor_.fd(), POLLIN);
    const int fd = accept4(descriptor_.fd(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0 && (errno == EAGAIN || errno == ECONNABORTED)) continue;
    Socket socket(Descriptor(fd, "accept"));
    uint64_t offered = 0;
    if (socket.read(offered, abort) && offered == secret) return socket;
  }
}

}  // namespace jccl::emulator
