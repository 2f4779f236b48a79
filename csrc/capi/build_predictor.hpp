// From the steps of a file to a predictor.
#pragma once

#include "capi/steps_file.hpp"
#include "core/predictor.hpp"

namespace pyneuro::capi {

// Every size and index is checked before a kernel can see it.
std::shared_ptr<Predictor> build_predictor(const StepsReader& file, Index inputs);

}  // namespace pyneuro::capi
