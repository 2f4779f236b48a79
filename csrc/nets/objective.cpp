#include "nets/objective.hpp"

#include "core/pool.hpp"
#include "nets/score.hpp"

namespace pyneuro {
namespace {

constexpr Index kBlockBytes = 512;  // of one unit's values
constexpr Index kRowsPerPart =
    64;  // with more than two parts; fewer rows would spend their time merging
constexpr Index kWorkPerPart = 1 << 17;     // rows times weights; less is not worth a second thread
constexpr Index kGradientBudget = 1 << 24;  // entries in all parts together, beyond two parts

}  // namespace

template <class T>
NetworkObjective<T>::NetworkObjective(const Network& network, const Dataset& data,
                                      const LossOptions& options, Index batch_size)
    : network_(network),
      data_(data),
      options_(options),
      capacity_(std::min<Index>(round_up(batch_size, kBlockAlign),
                                network.size() > 1 << 15 ? 128 : kBlockBytes / sizeof(T))),
      part_stride_(round_up(network.size(), kBlockAlign)),
      workspaces_(kMaxParts) {}

template <class T>
Index NetworkObjective<T>::parts_for(Index rows) const {
  Index work = size();  // for one row
  if (data_.stays_sparse()) {
    const Layer& first = network_.layers[0];
    work -= (first.inputs - 1 - data_.x.row_starts[data_.x.rows] / data_.x.rows) * first.outputs;
  }
  return parts_within({std::max<Index>(2, rows / kRowsPerPart),
                       rows * work / std::max(kWorkPerPart, 32 * size()),
                       std::max<Index>(2, kGradientBudget / size()), kMaxParts});
}

// Calls visit(workspace, block's range in `rows`, part, whether it is the part's first block).
template <class T>
template <class Visit>
double NetworkObjective<T>::sum_over_blocks(Rows rows, Index parts, Visit visit) {
  const Index lanes = kernels<T>().lanes;
  double totals[kMaxParts];
  parallel_for(parts, [&](Index part, Index slot) {
    auto& workspace = workspaces_[slot];
    if (!workspace) workspace = std::make_unique<Backprop<T>>(network_, data_, capacity_);
    const Range range = parts == 1 ? Range{0, rows.count} : part_of(rows.count, parts, part, lanes);
    if (range.count <= capacity_) return void(totals[part] = visit(*workspace, range, part, true));
    const Index blocks = ceil_div(range.count, capacity_);
    double total = 0;
    for (Index b = 0; b < blocks; ++b) {
      const Range block = part_of(range.count, blocks, b, kBlockAlign);
      total += visit(*workspace, Range{range.first + block.first, block.count}, part, b == 0);
    }
    totals[part] = total;
  });
  for (Index part = 1; part < parts; ++part) totals[0] += totals[part];
  return totals[0];
}

template <class T>
Sums<T> NetworkObjective<T>::accumulate(const T* weights, Rows rows, Rows upcoming,
                                        std::uint64_t noise) {
  const Index parts = rows.count < kRowsPerPart ? 1 : parts_for(rows.count);
  if (gradients_.size() < parts * part_stride_) gradients_ = Buffer<T>(parts * part_stride_);
  const double loss =
      sum_over_blocks(rows, parts, [&](Backprop<T>& pass, Range block, Index part, bool first) {
        T* const gradient = gradients_.data() + part * part_stride_;
        pass.forward(weights, rows.slice(block.first, block.count), Keep::for_backward,
                     {options_.dropout, noise, block.first});
        pass.load_targets();
        if (block.first < upcoming.count) {
          data_.for_each_line(
              upcoming.slice(block.first, std::min(block.count, upcoming.count - block.first)),
              [](const void* line) { __builtin_prefetch(line, 0, 2); });
        }
        const double sum = pass.loss(options_.loss);
        pass.backward(weights, gradient, !first);
        return sum;
      });
  return {loss, gradients_.data(), parts, part_stride_};
}

template <class T>
double NetworkObjective<T>::evaluate(const T* weights, T* gradient) {
  const Kernels<T>& k = kernels<T>();
  const Rows all = data_.rows;
  double loss;
  if (gradient) {
    const Sums<T> sums = accumulate(weights, all, {}, 0);
    const T share = T(1.0 / all.count);
    k.blend(share, sums.gradient, 0, sums.gradient, gradient, size());
    for (Index part = 1; part < sums.parts; ++part) {
      k.blend(share, sums.gradient + part * sums.part_stride, 1, gradient, gradient, size());
    }
    k.blend(T(penalty() / all.count), weights, 1, gradient, gradient, penalised());
    loss = sums.loss;
  } else {
    loss = sum_over_blocks(
        all, parts_for(all.count), [&](Backprop<T>& pass, Range block, Index, bool) {
          pass.forward(weights, all.slice(block.first, block.count), Keep::nothing);
          pass.load_targets();
          return pass.loss(options_.loss);
        });
  }
  return (loss + penalty() / 2 * k.dot(weights, weights, penalised())) / all.count;
}

template <class T>
Validation NetworkObjective<T>::validate(const T* weights) {
  const Rows all = data_.rows;
  const Index parts = parts_for(all.count);
  std::vector<Score> scores(parts, Score(options_.loss.kind, network_.outputs()));
  const double loss =
      sum_over_blocks(all, parts, [&](Backprop<T>& pass, Range block, Index part, bool) {
        pass.forward(weights, all.slice(block.first, block.count), Keep::nothing);
        pass.load_targets();
        scores[part].add(pass.outputs(), pass.targets(), pass.sample_weights(), block.count,
                         pass.stride(), data_.labels != nullptr);
        return pass.loss(options_.loss);
      });
  for (Index part = 1; part < parts; ++part) scores[0].merge(scores[part]);
  return {loss / all.count, scores[0].value()};
}

template <class T>
double NetworkObjective<T>::descend_online(T* weights, Rows rows, const OnlineStep<T>& step) {
  if (!online_) online_.emplace(network_, data_, options_.loss, penalty());
  return online_->run(weights, rows, step);
}

template class NetworkObjective<float>;
template class NetworkObjective<double>;

}  // namespace pyneuro
