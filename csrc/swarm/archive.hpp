// Saves or restores a search as one list of numbers. Each part lists its state once, for both.
#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "core/buffer.hpp"

namespace pyneuro::swarm {

class Archive {
 public:
  Archive() = default;  // for saving
  explicit Archive(std::span<const double> saved) : restoring_(true), unread_(saved) {}

  bool restoring() const { return restoring_; }
  bool all_read() const { return unread_.empty(); }
  const std::vector<double>& saved() const { return saved_; }

  template <class... Items>
  void operator()(Items&... items) {
    (keep(items), ...);
  }

  // A size, an index or a choice, which is checked as it is restored.
  template <class T>
  void within(T& value, Index low, Index high) {
    auto number = static_cast<double>(static_cast<Index>(value));
    keep(number);
    require(number >= low && number <= high, "the saved search is damaged");
    value = static_cast<T>(static_cast<Index>(number));
  }

  // Numbers that are sorted, which NaN would upset.
  template <class List>
  void ordered(List& list) {
    keep(list);
    for (Index i = 0; i < std::ssize(list); ++i) {
      require(!std::isnan(list.data()[i]), "the saved search is damaged");
    }
  }

  // A list whose length is part of the state.
  void growing(std::vector<double>& list) {
    Index count = std::ssize(list);
    within(count, 0, restoring_ ? std::ssize(unread_) : count);
    list.resize(count);
    keep(list);
  }

 private:
  void keep(double* data, Index count) {
    if (!restoring_) return void(saved_.insert(saved_.end(), data, data + count));
    require(count <= std::ssize(unread_), "the saved search is cut short");
    std::copy_n(unread_.data(), count, data);
    unread_ = unread_.subspan(count);
  }
  void keep(double& value) { keep(&value, 1); }
  void keep(bool& value) { within(value, 0, 1); }
  void keep(Index& count) { within(count, 0, Index{1} << 62); }
  void keep(std::uint64_t& bits) {
    Index high = bits >> 32, low = bits & 0xffffffff;
    keep(high), keep(low);
    bits = static_cast<std::uint64_t>(high) << 32 | low;
  }
  template <class T>
  void keep(T& item) {
    if constexpr (requires { item.keep(*this); }) item.keep(*this);
    else keep(item.data(), std::ssize(item));
  }

  bool restoring_ = false;
  std::span<const double> unread_;
  std::vector<double> saved_;
};

}  // namespace pyneuro::swarm
