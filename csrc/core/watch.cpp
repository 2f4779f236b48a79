#include "core/watch.hpp"

#include <utility>

namespace pyneuro {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds kPeriod{50};
constexpr Index kWorkPerPoll = 1 << 19;

struct ThreadState {
  Watch* watch = nullptr;
  Index work = 0;
};
thread_local ThreadState state;

}  // namespace

Watch::Watch(std::function<void(const Progress&)> callback)
    : callback_(std::move(callback)),
      outer_(std::exchange(state.watch, this)),
      owner_(std::this_thread::get_id()),
      due_(Clock::now() + kPeriod) {}

Watch::~Watch() { state.watch = outer_; }
Watch* Watch::current() { return state.watch; }
void Watch::adopt(Watch* watch) { state.watch = watch; }

void Watch::poll() {
  if (outer_) outer_->poll();
  if (cancelled_.load(std::memory_order_relaxed)) throw Cancelled{};
  if (std::this_thread::get_id() != owner_ || Clock::now() < due_) return;
  try {
    callback_(progress_);
  } catch (...) {
    cancel();
    throw;
  }
  due_ = Clock::now() + kPeriod;
}

void Watch::report(Progress progress) {
  if (std::this_thread::get_id() == owner_) progress_ = progress;
}

void checkpoint(Index work) {
  ThreadState& mine = state;
  if ((mine.work += work) < kWorkPerPoll) return;
  mine.work = 0;
  if (mine.watch) mine.watch->poll();
}

void report_progress(Progress progress) {
  if (state.watch) state.watch->report(progress);
}

}  // namespace pyneuro
