// Input features: soft steps of single inputs, with which a network draws sharp or clipped shapes.
#pragma once

#include <algorithm>
#include <tuple>
#include <vector>

#include "core/buffer.hpp"
#include "core/dispatch.hpp"

namespace pyneuro {

// Feature j is gain * tanh(slope * x[source] + offset) + shift.
class Features {
 public:
  Features(std::vector<SoftStep> steps, Index inputs) : steps_(std::move(steps)), inputs_(inputs) {
    require(!steps_.empty(), "there are no features");
    for (const SoftStep& step : steps_) {
      require(step.source >= 0 && step.source < inputs, "a feature's input is out of range");
    }
  }

  Index inputs() const { return inputs_; }
  Index size() const { return static_cast<Index>(steps_.size()); }

  bool operator==(const Features& other) const {
    const auto fields = [](const SoftStep& s) {
      return std::tie(s.source, s.slope, s.offset, s.gain, s.shift);
    };
    return std::ranges::equal(steps_, other.steps_, {}, fields, fields);
  }

  template <class T>
  void apply(const T* in, T* out, Index n, Index stride) const {  // from one block to another
    kernels<T>().soft_steps(steps_.data(), size(), in, out, n, stride);
  }

 private:
  std::vector<SoftStep> steps_;
  Index inputs_;
};

}  // namespace pyneuro
