// The steps that give each class's log probability, up to a constant for each row.
// pyneuro/bayes/steps.py states their formulas. All of them copy their arrays.
#pragma once

#include <vector>

#include "bayes/levels.hpp"
#include "core/block_step.hpp"
#include "kernels/bayes/api.hpp"

namespace pyneuro {

class ClassScores : public BlockStep {
 public:
  ClassScores(Index inputs, const double* bias, Index classes);
  Index inputs() const final { return inputs_; }
  Index outputs() const final { return classes_; }

 protected:
  const Index inputs_, classes_;
  const Index width_;    // the classes, padded to whole vectors
  Buffer<double> bias_;  // width_
};

class Quadratic : public ClassScores {
 public:
  // means: classes x inputs. whiten: classes x inputs x inputs, of which the lower triangles count.
  Quadratic(Index inputs, const double* bias, Index classes, const double* means,
            const double* whiten);
  Index cost() const override { return classes_ * (inputs_ + 4) * inputs_ / 2; }
  bool apply(const double* in, double* out, double* scratch, Index n, Index stride) const override;

 private:
  Buffer<double> whiten_, offset_;
};

class Independent : public ClassScores {
 public:
  using ClassScores::ClassScores;
  // means and spreads: classes x count
  void set_normal(const std::int64_t* columns, Index count, const double* means,
                  const double* spreads);
  // log_probabilities: count x classes
  void add_categorical(Index column, const double* values, Index count,
                       const double* log_probabilities);

  Index cost() const override { return (8 + 4 * classes_) * inputs_; }
  Index scratch_rows() const override {
    return categorical_.empty() ? 0 : width_ + std::ssize(categorical_);
  }
  bool takes_missing() const override { return true; }
  bool apply(const double* in, double* out, double* scratch, Index n, Index stride) const override;

 private:
  struct Categorical {
    Index column;
    Levels levels;
    Buffer<double> table;  // a row of zeros for level -1, and then one for each
  };
  bool look_up(const double* in, double* out, double* scratch, Index n, Index stride) const;

  std::vector<std::int64_t> normal_;
  std::vector<double> means_, slopes_, offsets_, offset_sums_;
  std::vector<Categorical> categorical_;
  std::vector<const double*> tables_;  // the row of each one's level 0
};

class Presence : public ClassScores {
 public:
  // weights: inputs x classes
  Presence(Index inputs, const double* bias, Index classes, const double* weights,
           double threshold);
  Index cost() const override { return inputs_ * classes_; }
  Index scratch_rows() const override { return std::max(classes_, std::min(inputs_, kDepth)); }
  bool takes_missing() const override { return true; }  // it refuses them, but takes huge values
  bool takes_sparse() const override { return true; }
  bool apply(const double* in, double* out, double* scratch, Index n, Index stride) const override;
  bool apply_sparse(const Table& x, Rows rows, double* out, double* scratch,
                    Index stride) const override;

 private:
  static constexpr Index kDepth = 32;  // inputs that are binarised at once
  Buffer<double> weights_;
  const double threshold_;
};

}  // namespace pyneuro
