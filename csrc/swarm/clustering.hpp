// Searches for the centres that give the least sum of squares, with a particle swarm.
//
// A particle is a whole set of centres, and starts from k-means++. After each move, it shifts a few
// centres of little worth to where rows are badly served, and takes some of Lloyd's steps. Its
// centres are then put in the leader's order, without which their difference would mean nothing.
//
// On many rows the swarm sees a weighted sample. Its best centres are refined on all of them.
#pragma once

#include "swarm/kmeans.hpp"

namespace pyneuro::swarm {

struct ClusteringOptions {
  Index clusters, particles, max_iter;
  Index patience;  // the swarm stops after this many steps without a relative gain of `tol`
  double tol;
  std::uint64_t seed;
};

struct Clusters {
  Point centers;
  double error;                 // the weighted sum of squares over all rows
  std::vector<double> history;  // the swarm's best after each step, on its sample
  bool settled;                 // false if max_iter ended the search
};

Clusters find_clusters(const WeightedRows& rows, const ClusteringOptions& options);

}  // namespace pyneuro::swarm
