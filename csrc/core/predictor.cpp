#include "core/predictor.hpp"

#include <atomic>
#include <cmath>
#include <optional>
#include <span>
#include <utility>

#include "core/pool.hpp"
#include "core/watch.hpp"

namespace pyneuro {
namespace {

using Steps = std::span<const Predictor::Step>;

constexpr Index kWorkPerTask = 1 << 19;
constexpr Index kKeptScratch = 1 << 17;  // doubles that a thread holds on to between calls

template <class T>
const T* or_null(const std::vector<T>& values) {
  return values.empty() ? nullptr : values.data();
}

bool computes_in_double(Steps steps, bool output_is_double) {
  for (const Predictor::Step& step : steps) {
    if (std::holds_alternative<Predictor::Dense<float>>(step)) return false;
    if (std::holds_alternative<Predictor::Dense<double>>(step)) return true;
    if (std::holds_alternative<Predictor::Sum>(step)) return true;
    if (std::holds_alternative<Predictor::Join>(step)) return true;
    if (std::holds_alternative<Predictor::Custom>(step)) return true;
  }
  return output_is_double;
}

// The features that a first float32 layer reads, and so leaves as they are.
const Features* opening_features(Steps steps) {
  const bool feeds = steps.size() > 1 && std::holds_alternative<Predictor::Dense<float>>(steps[1]);
  return feeds ? std::get_if<Features>(&steps[0]) : nullptr;
}

}  // namespace

// One block of rows on its way through the steps.
class Predictor::Pass {
 public:
  Pass(const Table& x, Rows rows, void* scratch)
      : value_(x),
        rows_(rows),
        stride_(block_stride<float>(rows.count)),
        free_(static_cast<char*>(scratch)) {
    if (const Index next = rows.first + rows.count; x.row_stride == x.cols && next < x.rows) {
      upcoming_ = static_cast<const char*>(x.address(next * x.cols));
      upcoming_end_ =
          static_cast<const char*>(x.address(std::min(next + rows.count, x.rows) * x.cols));
    }
  }

  void run(Steps steps, bool output_is_double) {
    for (; !steps.empty(); steps = steps.subspan(1)) {
      const bool wide = computes_in_double(steps, output_is_double);
      prefetch_some();
      std::visit([&](const auto& step) { wide ? apply<double>(step) : apply<float>(step); },
                 steps.front());
    }
  }

  template <class T>
  void write(T* out) {
    const T* values = block<T>();
    kernels<T>().scatter(values, stride_, rows_.count, value_.cols, out, value_.cols);
  }

  void write_largest(std::int64_t* out) {
    value_.is_double ? largest<double>(out) : largest<float>(out);
  }

  // log softmax(z) = z - z[top] + log softmax(z)[top], which cannot underflow.
  void log_softmax() {
    const Index units = value_.cols, n = padded<double>();
    double *const z = block<double>(), *const p = allocate<double>(units),
                  *const top = allocate<double>(1);
    std::copy_n(z, units * stride_, p);
    kernels<double>().softmax(p, units, n, stride_);
    kernels<double>().argmax(z, units, n, stride_, top);
    for (Index i = 0; i < rows_.count; ++i) {
      const Index at = static_cast<Index>(top[i]) * stride_ + i;
      top[i] = z[at], p[i] = std::log(p[at]);
    }
    for (double* row = z; row < z + units * stride_; row += stride_) {
      for (Index i = 0; i < rows_.count; ++i) row[i] = (row[i] - top[i]) + p[i];
    }
  }

  bool finite() const { return finite_; }

 private:
  // The next block's inputs arrive while this one computes. More at once would stall the core.
  void prefetch_some() {
    if (!is_block_) return;
    for (int line = 0; line < 24 && upcoming_ < upcoming_end_; ++line, upcoming_ += 64) {
      __builtin_prefetch(upcoming_, 0, 2);
    }
  }

  template <class T>
  T* allocate(Index width) {
    return reinterpret_cast<T*>(std::exchange(free_, free_ + width * stride_ * sizeof(T)));
  }

  template <class T>
  Index padded() const {
    return round_up(rows_.count, kernels<T>().lanes);
  }

  void become(const Table& value, bool is_block) {
    value_ = value, rows_ = {nullptr, 0, rows_.count}, is_block_ = is_block;
  }

  // The present value as a block of T, which the caller may overwrite.
  template <class T>
  T* block(Affine affine = {}) {
    if (!is_block_ || !affine.identity() || value_.is_double != std::is_same_v<T, double>) {
      T* const loaded = allocate<T>(value_.cols);
      // Outputs in the user's units may be huge, and need no room for further arithmetic.
      finite_ &= load_block(value_, rows_, affine, loaded, stride_) || affine.offset;
      become(block_view(loaded, rows_.count, value_.cols, stride_), true);
    }
    return static_cast<T*>(const_cast<void*>(value_.data));
  }

  template <class T>
  void apply(const Rescale& step) {
    block<T>({or_null(step.center), or_null(step.factor), or_null(step.offset)});
  }

  template <class T>
  void apply(Activation activation) {
    kernels<T>().activate(activation, block<T>(), nullptr, value_.cols, padded<T>(), stride_);
  }

  template <class T>
  void apply(Softmax) {
    kernels<T>().softmax(block<T>(), value_.cols, padded<T>(), stride_);
  }

  template <class T>
  void apply(const Features& features) {
    T* const out = allocate<T>(features.size());
    features.apply(block<T>(), out, padded<T>(), stride_);
    become(block_view(out, rows_.count, features.size(), stride_), true);
  }

  Pass branch() const {
    Pass member = *this;
    member.is_block_ = false;  // so that it overwrites only a copy
    return member;
  }

  // Its block of outputs lasts until the next member runs.
  const double* run_member(Pass member, Steps steps) {
    member.run(steps, true);
    const double* const out = member.block<double>();
    finite_ &= member.finite_;
    return out;
  }

  template <class>
  void apply(const Join& join) {
    double* const joined = allocate<double>(join.outputs);
    double* next = joined;
    for (const auto& member : join.members) {
      next = std::copy_n(run_member(branch(), member->steps_), member->outputs_ * stride_, next);
    }
    become(block_view(joined, rows_.count, join.outputs, stride_), true);
  }

  template <class>
  void apply(const Custom& step) {
    const bool sparse = value_.sparse() && step->takes_sparse();
    const double* const in = sparse ? nullptr : block<double>();
    double* const out = allocate<double>(step->outputs());
    double* const scratch = allocate<double>(step->scratch_rows());
    const bool fine = sparse ? step->apply_sparse(value_, rows_, out, scratch, stride_)
                             : step->apply(in, out, scratch, padded<double>(), stride_);
    finite_ = fine && (finite_ || step->takes_missing());
    become(block_view(out, rows_.count, step->outputs(), stride_), true);
  }

  template <class>
  void apply(const Sum& sum) {
    const Index outputs = sum.members[0]->outputs_, n = padded<double>();
    double* const total = allocate<double>(outputs);
    std::fill_n(total, outputs * stride_, 0.0);
    std::optional<Pass> opened;
    for (std::size_t m = 0; m < sum.members.size(); ++m) {
      const Steps steps = sum.members[m]->steps_;
      const Features* const features = opening_features(steps);
      if (!sum.reuses[m]) opened.emplace(branch());
      if (!sum.reuses[m] && features) opened->apply<float>(*features);
      const double* const out = run_member(*opened, steps.subspan(features != nullptr));
      for (Index at = 0; at < outputs * stride_; at += stride_) {
        kernels<double>().blend(sum.weights[m], out + at, 1, total + at, total + at, n);
      }
    }
    become(block_view(total, rows_.count, outputs, stride_), true);
  }

  template <class, class T>
  void apply(const Dense<T>& layer) {
    const Kernels<T>& k = kernels<T>();
    T* const out = allocate<T>(layer.outputs);
    if (value_.sparse()) {
      sparse_product(value_, rows_, layer.weights.data(), layer.bias.data(), layer.outputs, out);
    } else if (rows_.count <= 2 && layer.inputs >= 32 && layer.outputs >= 32) {
      // So few rows would leave most lanes idle, so vectors run along the units instead.
      const T* const in = block<T>();
      T* const row = allocate<T>(ceil_div(2 * layer.inputs, stride_));
      k.scatter(in, stride_, rows_.count, layer.inputs, row, layer.inputs);
      for (Index i = 0; i < rows_.count; ++i) {
        k.combine_rows(row + i * layer.inputs, nullptr, layer.inputs, layer.weights.data(),
                       layer.outputs, layer.bias.data(), out + i * layer.outputs);
      }
    } else {
      k.product({layer.outputs, padded<T>(), layer.inputs, layer.weights.data(), 1, layer.outputs,
                 block<T>(), stride_, out, stride_, Start::bias, layer.bias.data(), layer.finish});
      return become(block_view(out, rows_.count, layer.outputs, stride_), true);
    }
    become(matrix_view(out, rows_.count, layer.outputs), false);
    if (layer.finish == Finish::relu) apply<T>(Activation::relu);
  }

  template <class T>
  void largest(std::int64_t* out) {
    T* const best = allocate<T>(1);
    kernels<T>().argmax(block<T>(), value_.cols, padded<T>(), stride_, best);
    for (Index i = 0; i < rows_.count; ++i) out[i] = static_cast<std::int64_t>(best[i]);
  }

  Table value_;
  Rows rows_;
  bool is_block_ = false, finite_ = true;
  const Index stride_;
  char* free_;
  const char *upcoming_ = nullptr, *upcoming_end_ = nullptr;
};

Predictor::Predictor(Index inputs) : inputs_(inputs), outputs_(inputs) {
  // The bound keeps the product of this and any array's size from overflowing.
  require(inputs > 0 && inputs <= Index{1} << 31, "a predictor needs from 1 to 2^31 inputs");
}

void Predictor::append(Step step, Index outputs, Index cost) {
  steps_.push_back(std::move(step));
  scratch_rows_ += 2 * outputs + (steps_.size() > 1 ? 2 * outputs_ : 0);
  outputs_ = outputs, cost_ += cost;
}

void Predictor::add_scale(const double* center, const double* factor) {
  append(Rescale{{center, center + outputs_}, {factor, factor + outputs_}, {}}, outputs_,
         8 * outputs_);
}

void Predictor::add_unscale(const double* factor, const double* offset) {
  append(Rescale{{}, {factor, factor + outputs_}, {offset, offset + outputs_}}, outputs_,
         8 * outputs_);
}

template <class T>
void Predictor::add_dense(const T* weights, const T* bias, Index outputs) {
  require(outputs > 0, "a dense layer needs at least one output");
  takes_sparse_ |= steps_.empty();
  append(Dense<T>{outputs_, outputs, {weights, outputs_ * outputs}, {bias, outputs}, Finish::none},
         outputs, outputs_ * outputs);
}

void Predictor::add_activation(Activation activation) {
  if (activation == Activation::relu && !steps_.empty()) {  // fused into the product before it
    if (auto* layer = std::get_if<Dense<float>>(&steps_.back()))
      return void(layer->finish = Finish::relu);
    if (auto* layer = std::get_if<Dense<double>>(&steps_.back()))
      return void(layer->finish = Finish::relu);
  }
  if (activation != Activation::identity) append(activation, outputs_, 16 * outputs_);
}

void Predictor::add_softmax() { append(Softmax{}, outputs_, 16 * outputs_); }

void Predictor::add_features(const Features& features) {
  require(features.inputs() == outputs_, "the features are for another number of inputs");
  append(features, features.size(), 16 * features.size());
}

void Predictor::add_sum(std::vector<std::shared_ptr<Predictor>> members,
                        std::vector<double> weights) {
  require(!members.empty() && members.size() == weights.size(), "each member needs one weight");
  Index cost = 0, scratch = 0;
  bool sparse = steps_.empty();
  std::vector<bool> reuses;
  const Features* before = nullptr;
  for (const auto& member : members) {
    require(member && member->inputs_ == outputs_ && member->outputs_ == members[0]->outputs_,
            "the members' sizes do not agree");
    cost += member->cost_, sparse &= member->takes_sparse_;
    scratch = std::max(scratch, member->scratch_rows_ + member->outputs_);
    const Features* const own = opening_features(member->steps_);
    reuses.push_back(own && before && *own == *before);
    before = own;
  }
  // Members use the same memory in turn, and each may copy the inputs.
  takes_sparse_ |= sparse, scratch_rows_ += scratch + (sparse ? 0 : 2 * outputs_);
  const Index outputs = members[0]->outputs_;
  append(Sum{std::move(members), std::move(weights), std::move(reuses)}, outputs, cost);
}

void Predictor::add_join(std::vector<std::shared_ptr<Predictor>> members) {
  require(!members.empty(), "a join needs a member");
  Index outputs = 0, cost = 0, scratch = 0;
  for (const auto& member : members) {
    require(member && member->inputs_ == outputs_, "the members' sizes do not agree");
    outputs += member->outputs_, cost += member->cost_ + member->outputs_;
    scratch = std::max(scratch, member->scratch_rows_ + member->outputs_);
  }
  scratch_rows_ += scratch + 2 * outputs_;
  append(Join{std::move(members), outputs}, outputs, cost);
}

void Predictor::add_block_step(std::shared_ptr<const BlockStep> step) {
  require(step && step->inputs() == outputs_, "the step is for another number of inputs");
  takes_sparse_ |= steps_.empty() && step->takes_sparse();
  scratch_rows_ += step->scratch_rows();
  append(step, step->outputs(), step->cost());
}

template <class Emit>
bool Predictor::for_each_block(const Table& x, Emit emit) const {
  require(x.cols == inputs_, "the table's columns do not match the model's inputs");
  const Index width =
      scratch_rows_ + (x.sparse() && takes_sparse_ ? 0 : 2 * inputs_) + 2 * outputs_ + 1;
  // Small layers' blocks stay in L1. Large layers want more rows for each pass over their weights.
  // Many inputs into few units stay in L2.
  const bool tapers = inputs_ > 512 && cost_ < 80 * inputs_ && !x.sparse();
  const Index block_rows = width > 1 << 16 || (tapers && inputs_ > 1024) ? 16
                           : tapers                                      ? 32
                           : cost_ < 1 << 13                             ? 64
                                                                         : 96;
  const Index needed = width * block_stride<float>(std::min(block_rows, x.rows));
  const Index blocks = ceil_div(x.rows, block_rows);
  const Index tasks = std::clamp<Index>(x.rows * cost_ / kWorkPerTask, 1,
                                        std::clamp<Index>(blocks, 1, 16 * num_threads()));
  std::atomic<bool> finite{true};
  std::vector<Buffer<double>> for_this_call(needed > kKeptScratch ? tasks : 0);
  parallel_for(tasks, [&](Index task, Index slot) {
    // Taken out while in use, since a signal handler may predict from inside a checkpoint.
    thread_local Buffer<double> between_calls;
    Buffer<double>& kept = needed > kKeptScratch ? for_this_call[slot] : between_calls;
    Buffer<double> scratch = std::exchange(kept, {});
    if (scratch.size() < needed) scratch = Buffer<double>(needed);
    const auto [first, count] = part_of(x.rows, tasks, task, block_rows);
    for (Index row = first; row < first + count; row += block_rows) {
      const Rows rows{nullptr, row, std::min(block_rows, first + count - row)};
      Pass pass(x, rows, scratch.data());
      emit(pass, row);
      if (!pass.finite()) finite.store(false, std::memory_order_relaxed);
      checkpoint(rows.count * cost_);
    }
    kept = std::move(scratch);
  });
  return finite;
}

template <class Out>
bool Predictor::run(const Table& x, Out* out) const {
  return for_each_block(x, [&](Pass& pass, Index row) {
    pass.run(steps_, std::is_same_v<Out, double>);
    pass.write(out + row * outputs_);
  });
}

bool Predictor::classify(const Table& x, std::int64_t* out) const {
  const auto keeps_order = [](const Step& step) {
    const Activation* f = std::get_if<Activation>(&step);
    return std::holds_alternative<Softmax>(step) || (f && *f == Activation::log_logistic);
  };
  Steps steps = steps_;
  while (!steps.empty() && keeps_order(steps.back())) steps = steps.first(steps.size() - 1);
  return for_each_block(x, [&](Pass& pass, Index row) {
    pass.run(steps, true);
    pass.write_largest(out + row);
  });
}

bool Predictor::logits(const Table& x, bool normalise, double* out) const {
  require(!steps_.empty() && std::holds_alternative<Softmax>(steps_.back()),
          "the last step is not a softmax");
  return for_each_block(x, [&](Pass& pass, Index row) {
    pass.run(Steps(steps_).first(steps_.size() - 1), true);
    if (normalise) pass.log_softmax();
    pass.write(out + row * outputs_);
  });
}

template void Predictor::add_dense(const float*, const float*, Index);
template void Predictor::add_dense(const double*, const double*, Index);
template bool Predictor::run(const Table&, float*) const;
template bool Predictor::run(const Table&, double*) const;

}  // namespace pyneuro
