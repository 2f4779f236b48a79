// Aligned memory, and the arithmetic of sizes.
#pragma once

#include <algorithm>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>

#include "kernels/api.hpp"

namespace pyneuro {

constexpr Index ceil_div(Index n, Index d) { return (n + d - 1) / d; }
constexpr Index round_up(Index n, Index multiple) { return ceil_div(n, multiple) * multiple; }

// Checks what a caller passed in.
inline void require(bool holds, const char* message) {
  if (!holds) throw std::invalid_argument(message);
}

// The stride of a block of `rows` samples. A multiple of 256 bytes would crowd its rows into a few
// cache sets.
template <class T>
constexpr Index block_stride(Index rows) {
  const Index stride = round_up(rows, kBlockAlign);
  return stride * sizeof(T) >= 512 && stride * sizeof(T) % 256 == 0 ? stride + kBlockAlign : stride;
}

// Zeroed, and on cache lines of its own.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(Index size)
      : data_(static_cast<T*>(::operator new(round_up(size * sizeof(T), 64), kAlign))),
        size_(size) {
    std::fill_n(data(), size, T{});
  }
  Buffer(const T* from, Index size) : Buffer(size) { std::copy_n(from, size, data()); }

  T* data() const { return data_.get(); }
  Index size() const { return size_; }
  T& operator[](Index i) const { return data()[i]; }

 private:
  static constexpr std::align_val_t kAlign{64};
  struct Free {
    void operator()(T* p) const { ::operator delete(p, kAlign); }
  };
  std::unique_ptr<T, Free> data_;
  Index size_ = 0;
};

}  // namespace pyneuro
