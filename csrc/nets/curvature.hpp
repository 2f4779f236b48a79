// A network's Gauss-Newton matrix, computed without its Jacobian.
#pragma once

#include <memory>

#include "core/dataset.hpp"
#include "core/solvers/levenberg_marquardt.hpp"
#include "nets/network.hpp"

namespace pyneuro {

// Both need rows that are loaded as blocks, so sparse ones must have a scaling.
template <class T>
std::unique_ptr<Curvature<T>> curvature_over_weights(const Network&, const Dataset&, Loss);
template <class T>
std::unique_ptr<Curvature<T>> curvature_over_rows(const Network&, const Dataset&, Loss);

// The upper triangle of the matrix over the weights, row by row, in the order of the flat vector.
void gauss_newton_triangle(const Network&, const Dataset&, Loss, const double* weights,
                           double* out);

// Whichever has the smaller matrix.
template <class T>
std::unique_ptr<Curvature<T>> make_curvature(const Network& network, const Dataset& data,
                                             Loss loss) {
  require(!data.stays_sparse(), "Levenberg-Marquardt needs a scaling for sparse rows");
  return data.rows.count * network.outputs() < network.size()
             ? curvature_over_rows<T>(network, data, loss)
             : curvature_over_weights<T>(network, data, loss);
}

}  // namespace pyneuro
