#include "capi/guard.hpp"

#include <cmath>
#include <cstdio>
#include <new>

#include "core/buffer.hpp"
#include "core/pool.hpp"

namespace pyneuro::capi {
namespace {

thread_local char last_error[512];  // no allocation, since memory may be what failed

pyneuro_status fail(pyneuro_status status, const char* message) {
  std::snprintf(last_error, sizeof last_error, "%s", message);
  return status;
}

}  // namespace

pyneuro_status status_of_current_exception() noexcept {
  try {
    throw;
  } catch (const Failure& failure) {
    return fail(failure.status, failure.what());
  } catch (const std::invalid_argument& error) {
    return fail(PYNEURO_INVALID_ARGUMENT, error.what());
  } catch (const std::bad_alloc&) {
    return fail(PYNEURO_OUT_OF_MEMORY, "there is not enough memory");
  } catch (const std::exception& error) {
    return fail(PYNEURO_INTERNAL_ERROR, error.what());
  } catch (...) {
    return fail(PYNEURO_INTERNAL_ERROR, "a callback threw an exception");
  }
}

Index checked_size(std::size_t size, const char* name) {
  if (size == 0 || size > INT32_MAX) {
    throw std::invalid_argument(std::string(name) + " must be from 1 to 2^31 - 1");
  }
  return static_cast<Index>(size);
}

template <class T>
void require_finite(const T* values, Index rows, Index cols, const char* name, bool allow_nan) {
  for (Index at = 0; at < rows * cols; ++at) {
    if (std::isinf(values[at]) || (!allow_nan && std::isnan(values[at]))) {
      throw Failure(PYNEURO_NOT_FINITE, std::string(name) + " is not finite at row " +
                                            std::to_string(at / cols) + ", column " +
                                            std::to_string(at % cols));
    }
  }
}

template void require_finite(const float*, Index, Index, const char*, bool);
template void require_finite(const double*, Index, Index, const char*, bool);

}  // namespace pyneuro::capi

const char* pyneuro_version() { return PYNEURO_VERSION; }
const char* pyneuro_last_error() { return pyneuro::capi::last_error; }

pyneuro_status pyneuro_set_num_threads(int count) {
  return pyneuro::capi::guarded([&] {
    pyneuro::require(count >= 0, "the number of threads must not be negative");
    pyneuro::set_num_threads(count);
  });
}
