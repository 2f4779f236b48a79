#include "swarm/mixed_kernel.hpp"

#include <cmath>

#include "core/buffer.hpp"
#include "core/dispatch.hpp"

namespace pyneuro::swarm {

MixedKernel::MixedKernel(std::vector<double> landmarks, Index cols, double mix, double slope,
                         Index degree, double gamma)
    : landmarks_(std::move(landmarks)),
      cols_(cols),
      degree_(degree),
      mix_(mix),
      slope_(slope),
      gamma_(gamma) {
  require(cols > 0 && !landmarks_.empty() && std::ssize(landmarks_) % cols == 0,
          "the landmarks do not match the columns");
  require(mix >= 0 && mix <= 1 && degree >= 1 && degree <= kHighestDegree && gamma > 0 &&
              std::isfinite(gamma + slope),
          "the kernel's parameters are out of range");
  for (const double* z = landmarks_.data(); z < landmarks_.data() + landmarks_.size(); z += cols) {
    half_squares_.push_back(kernels<double>().dot(z, z, cols) / 2);
    require(std::isfinite(half_squares_.back()), "a landmark is not finite");
  }
}

bool MixedKernel::apply(const double* in, double* out, double* scratch, Index n,
                        Index stride) const {
  const Kernels<double>& k = kernels<double>();
  double *const half = scratch, *const local = scratch + stride, *const power = local + stride;
  std::fill_n(half, n, 0.0);
  for (const double* x = in; x < in + cols_ * stride; x += stride) {
    for (Index i = 0; i < n; ++i) half[i] += x[i] * x[i] / 2;
  }
  k.product({outputs(), n, cols_, landmarks_.data(), cols_, 1, in, stride, out, stride});
  const double slope = slope_, reach = 2 * gamma_, mix = mix_;
  double size = 0;
  for (Index m = 0; m < outputs(); ++m) {
    double *const dot = out + m * stride, own = half_squares_[m];
    for (Index i = 0; i < n; ++i) {
      const double exponent = reach * (dot[i] - half[i] - own);
      local[i] = exponent < 0 ? exponent : 0;
      dot[i] = slope * dot[i] + 0.5, power[i] = mix * dot[i];
    }
    k.activate(Activation::exp, local, nullptr, 1, n, stride);
    for (Index d = 1; d < degree_; ++d) {
      for (Index i = 0; i < n; ++i) power[i] *= dot[i];
    }
    k.blend(1, power, 1 - mix, local, dot, n);
    size += k.dot(power, power, n);
  }
  return std::isfinite(size);
}

}  // namespace pyneuro::swarm
