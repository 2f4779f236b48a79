// scikit-learn's `score` on the validation rows: accuracy (of all labels at once, if there are
// several), or R^2 averaged over the outputs.
#pragma once

#include <cmath>
#include <vector>

#include "kernels/api.hpp"

namespace pyneuro {

class Score {
 public:
  Score(LossKind kind, Index outputs)
      : kind_(kind),
        outputs_(outputs),
        classifies_(kind == LossKind::softmax || kind == LossKind::logistic ||
                    kind == LossKind::squared_logistic),
        moments_(classifies_ ? 0 : outputs) {}

  // z and t are blocks: the last layer's sums, and the targets.
  template <class T>
  void add(const T* z, const T* t, const T* weight, Index rows, Index stride, bool one_label) {
    for (Index i = 0; i < rows; ++i) {
      weight_ += weight[i];
      if (classifies_ && is_right(z + i, t + i, stride, one_label)) right_ += weight[i];
    }
    for (Moments& m : moments_) {
      for (Index i = 0; i < rows; ++i) {
        const double error = (kind_ == LossKind::poisson ? std::exp(z[i]) : z[i]) - t[i];
        m.error += weight[i] * error * error;
        m.sum += double{weight[i]} * t[i];
        m.squares += double{weight[i]} * t[i] * t[i];
      }
      z += stride, t += stride;
    }
  }

  void merge(const Score& other) {
    weight_ += other.weight_, right_ += other.right_;
    for (std::size_t j = 0; j < moments_.size(); ++j) {
      moments_[j].error += other.moments_[j].error;
      moments_[j].sum += other.moments_[j].sum;
      moments_[j].squares += other.moments_[j].squares;
    }
  }

  double value() const {
    if (classifies_) return right_ / weight_;
    double total = 0;
    for (const Moments& m : moments_) {
      const double variation = m.squares - m.sum * m.sum / weight_;
      total += variation > 0 ? 1 - m.error / variation : m.error == 0;
    }
    return total / outputs_;
  }

 private:
  template <class T>
  bool is_right(const T* z, const T* t, Index stride, bool one_label) const {
    Index best = 0;
    bool all_agree = true;
    for (Index at = 0; at < outputs_ * stride; at += stride) {
      if (z[at] > z[best]) best = at;
      all_agree &= (z[at] > 0) == (t[at] > 0);
    }
    return one_label && outputs_ > 1 ? t[best] > 0 : all_agree;
  }

  struct Moments {
    double error = 0, sum = 0, squares = 0;
  };
  LossKind kind_;
  Index outputs_;
  bool classifies_;
  std::vector<Moments> moments_;
  double weight_ = 0, right_ = 0;
};

}  // namespace pyneuro
