// Cancellation and progress for long jobs.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <thread>

#include "kernels/api.hpp"

namespace pyneuro {

struct Progress {
  Index done = 0;  // iterations
  double loss = 0;
};

// Thrown in the other threads of a job once the callback has thrown. It never reaches the caller.
struct Cancelled {};

// While a Watch lives, the thread that made it calls `callback` about 20 times a second from its
// checkpoints. The callback cancels the job by throwing.
class Watch {
 public:
  explicit Watch(std::function<void(const Progress&)> callback);
  ~Watch();
  Watch(const Watch&) = delete;

  static Watch* current();
  static void adopt(Watch* watch);  // for the pool's threads
  void poll();                      // also polls the Watch that this one was made under
  void cancel() { cancelled_ = true; }
  void report(Progress progress);

 private:
  std::function<void(const Progress&)> callback_;
  Watch* const outer_;
  const std::thread::id owner_;
  std::chrono::steady_clock::time_point due_;
  std::atomic<bool> cancelled_{false};
  Progress progress_;
};

// Call from any loop that may run long, with a rough count of the operations since the last call.
// The clock is read only once enough of them have passed.
void checkpoint(Index work);

void report_progress(Progress progress);

}  // namespace pyneuro
