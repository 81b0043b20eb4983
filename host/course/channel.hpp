// Values between two processes of the same program, over a stream socket.
#pragma once

#include <cstddef>
#include <exception>
#include <string>
#include <type_traits>

namespace gemmsteps::course {

class Channel {
 public:
  // Thrown once the other process has ended, or has closed its socket.
  struct Closed : std::exception {};

  explicit Channel(int socket) : socket_(socket) {}

  // Each value is trivially copyable, a string, or a vector of such values.
  void send(const auto&... values) const { (put(values), ...); }
  void receive(auto&... values) const { (get(values), ...); }

 private:
  template <class T>
  void put(const T& value) const {
    if constexpr (std::is_trivially_copyable_v<T>) {
      write(&value, sizeof value);
    } else if constexpr (std::is_same_v<T, std::string>) {
      put(value.size());
      write(value.data(), value.size());
    } else {
      put(value.size());
      for (const auto& element : value) put(element);
    }
  }

  template <class T>
  void get(T& value) const {
    if constexpr (std::is_trivially_copyable_v<T>) {
      read(&value, sizeof value);
    } else {
      std::size_t size = 0;
      get(size);
      value.resize(size);
      if constexpr (std::is_same_v<T, std::string>) {
        read(value.data(), size);
      } else {
        for (auto& element : value) get(element);
      }
    }
  }

  void write(const void* bytes, std::size_t count) const;
  void read(void* bytes, std::size_t count) const;

  int socket_;
};

}  // namespace gemmsteps::course
