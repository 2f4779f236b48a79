// Decaying weights and moments pass through the denormal range, where some CPUs are 100 times
// slower.
#pragma once

#include <cstdint>

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

namespace pyneuro {

// Sets this thread's floating-point mode, and restores it at the end of the scope.
class FloatMode {
 public:
  explicit FloatMode(std::uint64_t mode) : saved_(current()) {
    if (mode != saved_) set(mode);
  }
  ~FloatMode() {
    if (current() != saved_) set(saved_);
  }
  FloatMode(const FloatMode&) = delete;

#if defined(__SSE2__)
  static std::uint64_t current() { return _mm_getcsr() & ~0x3fu; }  // without the sticky flags
  static std::uint64_t flushing_denormals() { return current() | 0x8040; }
#elif defined(__aarch64__)
  static std::uint64_t current() {
    std::uint64_t mode;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static std::uint64_t flushing_denormals() { return current() | 1 << 24; }
#else
  static std::uint64_t current() { return 0; }
  static std::uint64_t flushing_denormals() { return 0; }
#endif

 private:
  static void set([[maybe_unused]] std::uint64_t mode) {
#if defined(__SSE2__)
    _mm_setcsr(static_cast<unsigned>(mode));
#elif defined(__aarch64__)
    asm volatile("msr fpcr, %0" : : "r"(mode));
#endif
  }
  const std::uint64_t saved_;
};

}  // namespace pyneuro
