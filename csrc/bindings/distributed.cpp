// For a fit on several machines: a block's sums, their merging, and the solver that gets them.
#include "bindings/dataset.hpp"
#include "core/summary.hpp"
#include "nets/curvature.hpp"
#include "nets/summed.hpp"

namespace pyneuro {
namespace {

// The rows of each table are the weights, lows, highs, means and spreads.
Array<double> merge_summaries(const Array<double>& first, const Array<double>& second) {
  const Index n = first.size() / 5;
  const double *const a = sized(first, 5 * n), *const b = sized(second, 5 * n);
  Array<double> result({Index{5}, n});
  double* const out = result.mutable_data();
  for (Index j = 0; j < n; ++j) {
    const auto column = [&](const double* s) {
      return Summary{s[j], s[n + j], s[2 * n + j], s[3 * n + j], s[4 * n + j]};
    };
    const Summary s = merge(column(a), column(b));
    Index row = 0;
    for (const double value : {s.weight, s.low, s.high, s.mean, s.spread})
      out[row++ * n + j] = value;
  }
  return result;
}

Array<double> curvature(const Network& network, const Array<double>& weights,
                        const OwnedDataset& data, const TrainOptions& options) {
  check_fit(network, data);
  const Index n = network.size();
  const double* const w = sized(weights, n);
  Array<double> triangle(n * (n + 1) / 2);
  run_released([&, out = triangle.mutable_data()] {
    gauss_newton_triangle(network, data, options.loss.loss, w, out);
  });
  return triangle;
}

// sums(weights, curvature) gives one or the other of RowSums' arrays.
History train_remote(const Network& network, Array<double>& weights, Index rows, double weight,
                     const py::function& sums, const TrainOptions& options, py::handle progress) {
  const Index n = network.size();
  sized(weights, n);
  const auto fetch = [&](bool curvature, Index size) {
    return [&, curvature, size](const double* at, double* out) {
      const py::gil_scoped_acquire gil;
      const auto found = sums(Array<double>(n, at), curvature).cast<Array<double>>();
      std::copy_n(sized(found, size), size, out);
      checkpoint(Index{1} << 30);  // which moves the progress bar
    };
  };
  const RowSums all{rows, weight, fetch(false, 1 + n), fetch(true, n * (n + 1) / 2)};
  return run_released(
      [&, w = weights.mutable_data()] { return train_on_sums(network, w, all, options); },
      progress);
}

}  // namespace

void bind_distributed(py::module_ module) {
  module.def("merge_summaries", &merge_summaries, "first"_a, "second"_a);
  module.def("curvature", &curvature, "network"_a, "weights"_a.noconvert(), "data"_a, "options"_a);
  module.def("train", &train_remote, "network"_a, "weights"_a.noconvert(), "rows"_a, "weight"_a,
             "sums"_a, "options"_a, "progress"_a);
}

}  // namespace pyneuro
