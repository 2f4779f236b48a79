// Numbers distinct keys in the order of their arrival.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/buffer.hpp"

namespace pyneuro {

class KeyIndex {
 public:
  static std::uint64_t mix(std::uint64_t key) { return (key ^ key >> 32) * 0x9e3779b97f4a7c15u; }

  Index size() const { return static_cast<Index>(keys_.size()); }
  std::uint64_t key(Index number) const { return keys_[number]; }

  // The key's number, or -1.
  std::int32_t find(std::uint64_t key) const { return slots_[slot_of(key)]; }

  // For a key that is not there yet.
  std::int32_t add(std::uint64_t key) {
    require(size() < INT32_MAX, "there are too many distinct values");
    keys_.push_back(key);
    // A small table is kept nearly empty, since each collision costs a mispredicted branch.
    const std::size_t wanted = std::max(4 * keys_.size(), std::min<std::size_t>(16 * size(), 4096));
    Index placed = size() - 1;
    if (slots_.size() < wanted) slots_.assign(2 * slots_.size(), -1), --shift_, placed = 0;
    for (; placed < size(); ++placed) {
      slots_[slot_of(keys_[placed])] = static_cast<std::int32_t>(placed);
    }
    return static_cast<std::int32_t>(size() - 1);
  }

 private:
  std::size_t slot_of(std::uint64_t key) const {
    std::size_t at = mix(key) >> shift_;
    while (slots_[at] >= 0 && keys_[slots_[at]] != key) [[unlikely]] {
      at = (at + 1) & (slots_.size() - 1);
    }
    return at;
  }

  std::vector<std::int32_t> slots_ = std::vector<std::int32_t>(64, -1);
  std::vector<std::uint64_t> keys_;
  Index shift_ = 64 - 6;
};

}  // namespace pyneuro
