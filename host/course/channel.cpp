#include "host/course/channel.hpp"

#include <sys/socket.h>

#include <cerrno>

namespace gemmsteps::course {
namespace {

// A signal, Ctrl-Z too, may cut a transfer short.
void transfer_all(auto* bytes, std::size_t count, const auto& transfer) {
  for (std::size_t done = 0; done < count;) {
    const ssize_t more = transfer(bytes + done, count - done);
    if (more < 0 && errno == EINTR) continue;
    if (more <= 0) throw Channel::Closed();
    done += static_cast<std::size_t>(more);
  }
}

}  // namespace

void Channel::write(const void* bytes, std::size_t count) const {
  transfer_all(static_cast<const char*>(bytes), count,
               [&](const char* from, std::size_t left) { return ::send(socket_, from, left, MSG_NOSIGNAL); });
}

void Channel::read(void* bytes, std::size_t count) const {
  transfer_all(static_cast<char*>(bytes), count,
               [&](char* to, std::size_t left) { return recv(socket_, to, left, 0); });
}

}  // namespace gemmsteps::course
