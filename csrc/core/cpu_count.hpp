#pragma once

namespace pyneuro {

// $OMP_NUM_THREADS if it is set, which is how joblib limits its workers. Otherwise the CPUs that
// this process may use, given its affinity and its container's quota.
int default_thread_count();

}  // namespace pyneuro
