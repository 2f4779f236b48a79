// The boundary: exceptions inside, a status and a message outside.
#pragma once

#include <stdexcept>
#include <string>

#include "kernels/api.hpp"
#include "pyneuro.h"

namespace pyneuro::capi {

struct Failure : std::runtime_error {
  Failure(pyneuro_status code, const std::string& message) : runtime_error(message), status(code) {}
  pyneuro_status status;
};

pyneuro_status status_of_current_exception() noexcept;

template <class Body>
pyneuro_status guarded(Body body) noexcept {
  try {
    body();
    return PYNEURO_OK;
  } catch (...) {
    return status_of_current_exception();
  }
}

// A size that is positive, and so small that a product of two cannot overflow.
Index checked_size(std::size_t size, const char* name);

// Throws, naming the first value of a table that is not finite, or with `allow_nan` is infinite.
template <class T>
void require_finite(const T* values, Index rows, Index cols, const char* name,
                    bool allow_nan = false);

}  // namespace pyneuro::capi
