// The inverse Hessian of limited-memory BFGS, as its last few steps imply it.
#pragma once

#include <cmath>
#include <vector>

#include "core/buffer.hpp"
#include "core/dispatch.hpp"
#include "core/watch.hpp"

namespace pyneuro {

template <class T>
class QuasiNewton {
 public:
  // Directions that it knows nothing of are scaled by s'y / y'y of the last step, or if it is
  // `bold`, by the larger s's / s'y. That learns a narrow valley sooner, but needs a careful line
  // search.
  QuasiNewton(Index size, Index memory, bool bold = false)
      : n_(size), memory_(memory), bold_(bold) {}

  bool empty() const { return pairs_.empty(); }
  void forget() { pairs_.clear(); }

  // Learns from a step, unless the slope along it failed to rise.
  void add(const T* from, const T* to, const T* old_gradient, const T* new_gradient) {
    Pair pair;
    if (std::ssize(pairs_) < memory_) pair = {Buffer<T>(n_), Buffer<T>(n_)};
    else pair = std::move(pairs_.front()), pairs_.erase(pairs_.begin());
    kernels<T>().blend(1, to, -1, from, pair.s.data(), n_);
    kernels<T>().blend(1, new_gradient, -1, old_gradient, pair.y.data(), n_);
    pair.sy = dot(pair.s, pair.y.data());
    const double lengths =
        std::sqrt(dot(pair.s, pair.s.data())) * std::sqrt(dot(pair.y, pair.y.data()));
    if (pair.sy > 1e-10 * lengths) pairs_.push_back(std::move(pair));
  }

  // direction = -H gradient, by the two-loop recursion. With nothing learnt, H is the identity.
  void descend(const T* gradient, T* direction) {
    const auto blend = [&](double keep, double factor, const T* v) {
      kernels<T>().blend(T(keep), direction, T(factor), v, direction, n_);
      checkpoint(16 * n_);
    };
    kernels<T>().blend(0, gradient, -1, gradient, direction, n_);
    if (empty()) return;
    for (auto pair = pairs_.rbegin(); pair != pairs_.rend(); ++pair) {
      pair->alpha = dot(pair->s, direction) / pair->sy;
      blend(1, -pair->alpha, pair->y.data());
    }
    const Pair& last = pairs_.back();
    blend(bold_ ? dot(last.s, last.s.data()) / last.sy : last.sy / dot(last.y, last.y.data()), 0,
          gradient);
    for (const Pair& pair : pairs_) {
      blend(1, pair.alpha - dot(pair.y, direction) / pair.sy, pair.s.data());
    }
  }

  template <class Archive>
  void keep(Archive& archive) {
    Index count = std::ssize(pairs_);
    archive.within(count, 0, memory_);
    while (std::ssize(pairs_) < count) pairs_.push_back({Buffer<T>(n_), Buffer<T>(n_)});
    for (Pair& pair : pairs_) archive(pair.s, pair.y, pair.sy);
  }

 private:
  struct Pair {
    Buffer<T> s, y;  // the change in the point, and in the gradient
    double sy = 0, alpha = 0;
  };

  double dot(const Buffer<T>& a, const T* b) const { return kernels<T>().dot(a.data(), b, n_); }

  const Index n_, memory_;
  const bool bold_;
  std::vector<Pair> pairs_;  // the oldest first
};

}  // namespace pyneuro
