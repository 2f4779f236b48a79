// Clustering by the swarm, and its kernel step.
#include "bindings/dataset.hpp"
#include "bindings/swarm.hpp"
#include "swarm/center_distances.hpp"
#include "swarm/clustering.hpp"
#include "swarm/mixed_kernel.hpp"

namespace pyneuro {
namespace {

py::tuple cluster(py::handle x, const ScalingArrays& scaling, const OptionalArray<double>& weight,
                  Index clusters, Index particles, Index max_iter, Index patience, double tol,
                  std::uint64_t seed, py::handle progress) {
  const Table table = table_view(x);
  const swarm::WeightedRows rows{table, affine_view(scaling, table.cols),
                                 sized(weight, table.rows)};
  const swarm::Clusters found = run_released(
      [&] { return find_clusters(rows, {clusters, particles, max_iter, patience, tol, seed}); },
      progress);
  return py::make_tuple(Array<double>({clusters, table.cols}, found.centers.data()), found.error,
                        found.history, found.settled);
}

std::shared_ptr<BlockStep> mixed_kernel(const Array<double>& landmarks, double mix, double slope,
                                        Index degree, double gamma) {
  require(landmarks.ndim() == 2, "the landmarks must be a matrix");
  return std::make_shared<swarm::MixedKernel>(
      std::vector(landmarks.data(), landmarks.data() + landmarks.size()), landmarks.shape(1), mix,
      slope, degree, gamma);
}

std::shared_ptr<BlockStep> center_distances(const Array<double>& centers, bool nearest) {
  require(centers.ndim() == 2, "the centres must be a matrix");
  return std::make_shared<swarm::CenterDistances>(
      std::vector(centers.data(), centers.data() + centers.size()), centers.shape(1), nearest);
}

}  // namespace

void bind_swarm_clustering(py::module_& module) {
  module.def("cluster", &cluster, "x"_a, "scaling"_a.noconvert(), "weight"_a.noconvert(),
             "clusters"_a, "particles"_a, "max_iter"_a, "patience"_a, "tol"_a, "seed"_a,
             "progress"_a);
  module.def("center_distances", &center_distances, "centers"_a.noconvert(), "nearest"_a);
  module.def("mixed_kernel", &mixed_kernel, "landmarks"_a.noconvert(), "mix"_a, "slope"_a,
             "degree"_a, "gamma"_a);
}

}  // namespace pyneuro
