#include "core/pool.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>

#include "core/cpu_count.hpp"
#include "core/float_mode.hpp"
#include "core/watch.hpp"

#ifndef _WIN32
#include <pthread.h>
#endif

namespace pyneuro {
namespace {

using Clock = std::chrono::steady_clock;

// Spins for up to 200 microseconds, which bridges the gaps between the steps of a training loop.
template <class Condition>
bool spin_until(Condition met) {
  for (Clock::time_point end{};;) {
    for (int i = 0; i < 64; ++i) {
      if (met()) return true;
#if defined(__SSE2__)
      _mm_pause();
#elif defined(__aarch64__)
      asm volatile("yield");
#endif
    }
    if (end == Clock::time_point{}) end = Clock::now() + std::chrono::microseconds(200);
    else if (Clock::now() > end) return false;
  }
}

class Pool {
 public:
  // False if the pool is in use.
  bool try_run(Index count, int threads, void (*call)(const void*, Index, Index),
               const void* context) {
    if (busy_.exchange(true, std::memory_order_acquire)) return false;
    hire(threads - 1);
    job_ = {call, context, count, Watch::current(), FloatMode::current()};
    threads_.store(threads, std::memory_order_relaxed);
    next_.store(1, std::memory_order_relaxed);
    state_.store((state_.load(std::memory_order_relaxed) + kGeneration) | kOpen);
    for (int slot = 1; slot < threads; ++slot) {
      if (!beds_[slot].asleep.load()) continue;
      const std::lock_guard lock(mutex_);
      beds_[slot].asleep = false;
      beds_[slot].wake.notify_one();
    }
    std::exception_ptr error = drain(0, 0);  // the same thread keeps task 0's data in its cache
    if (error && job_.watch) job_.watch->cancel();
    const auto finished = [&] { return (state_.load() & kInside) == 0; };
    if ((state_.fetch_and(~kOpen) & kInside) != 0 && !spin_until(finished)) {
      while (!finished()) {
        std::this_thread::sleep_for(std::chrono::microseconds(20));
        try {
          if (job_.watch && !error) job_.watch->poll();
        } catch (...) {
          error = std::current_exception();
        }
      }
    }
    if (!error) error = worker_error_;
    worker_error_ = nullptr;
    busy_.store(false, std::memory_order_release);
    if (error) std::rethrow_exception(error);
    return true;
  }

 private:
  // state_ counts the workers inside the job, says whether more may enter, and numbers the job. A
  // worker that wakes late finds the job closed, so the caller never waits for one.
  static constexpr std::uint64_t kOpen = 1 << 16, kInside = kOpen - 1, kGeneration = kOpen << 1;

  std::exception_ptr drain(Index task, Index slot) {
    try {
      for (; task < job_.count; task = next_.fetch_add(1)) job_.call(job_.context, task, slot);
      return nullptr;
    } catch (...) {
      next_.store(job_.count);
      return std::current_exception();
    }
  }

  void hire(int workers) {
    try {
      for (; workers_ < workers; ++workers_) std::thread(&Pool::work, this, workers_ + 1).detach();
    } catch (const std::system_error&) {
      // The system gives no more threads. Those that there are do all the tasks.
    }
  }

  void work(int slot) {
    for (std::uint64_t seen = 0;;) {
      std::uint64_t state = 0;
      const auto called = [&] {
        state = state_.load();
        return state / kGeneration != seen && slot < threads_.load(std::memory_order_relaxed);
      };
      if (!spin_until(called)) {
        std::unique_lock lock(mutex_);
        beds_[slot].wake.wait(lock, [&] { return beds_[slot].asleep = true, called(); });
        beds_[slot].asleep = false;
      }
      if ((state & kOpen) && !state_.compare_exchange_strong(state, state + 1)) continue;
      seen = state / kGeneration;
      if (!(state & kOpen)) continue;
      {
        const FloatMode mode(job_.mode);
        Watch::adopt(job_.watch);
        if (const std::exception_ptr error = drain(next_.fetch_add(1), slot)) {
          const std::lock_guard lock(mutex_);
          if (!worker_error_) worker_error_ = error;
        }
      }
      --state_;
    }
  }

  // All that passes between threads for one job fills one cache line.
  alignas(64) std::atomic<std::uint64_t> state_{0};
  std::atomic<Index> next_{0};
  struct {
    void (*call)(const void*, Index, Index);
    const void* context;
    Index count;
    Watch* watch;
    std::uint64_t mode;
  } job_{};
  std::atomic<int> threads_{0};

  alignas(64) std::atomic<bool> busy_{false};
  int workers_ = 0;
  std::exception_ptr worker_error_;
  std::mutex mutex_;
  struct alignas(64) {  // one for each worker, so that a small job wakes only those it needs
    std::atomic<bool> asleep{false};
    std::condition_variable wake;
  } beds_[kMaxThreads];
};

// Never destroyed, since its threads are detached. A forked child has none of them, and may inherit
// a held lock, so it starts afresh.
Pool* pool = [] {
#ifndef _WIN32
  pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });
#endif
  return new Pool;
}();

std::atomic<int> thread_limit{0};

}  // namespace

int num_threads() {
  if (thread_limit.load(std::memory_order_relaxed) == 0) set_num_threads(0);
  return thread_limit.load(std::memory_order_relaxed);
}

void set_num_threads(int count) {
  thread_limit = std::min(count > 0 ? count : default_thread_count(), kMaxThreads);
}

void run_tasks(Index count, void (*call)(const void*, Index, Index), const void* context) {
  const int threads = static_cast<int>(std::min<Index>(num_threads(), count));
  if (threads > 1 && pool->try_run(count, threads, call, context)) return;
  for (Index i = 0; i < count; ++i) call(context, i, 0);
}

}  // namespace pyneuro
