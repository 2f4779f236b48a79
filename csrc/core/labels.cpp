#include "core/labels.hpp"

#include <cstring>

#include "core/batches.hpp"
#include "core/key_index.hpp"
#include "core/pool.hpp"
#include "core/watch.hpp"

namespace pyneuro {
namespace {

Index parts_for(Index rows) { return std::clamp<Index>(rows >> 16, 1, 16); }

template <class Word>
std::uint64_t word_at(const char* item) {
  Word word;
  std::memcpy(&word, item, sizeof word);
  return word;
}

// Items that are one Word are their own keys. Longer ones are hashed, and then compared.
template <class Word, bool Long>
std::vector<std::int64_t> number_part(const char* items, Index size, Index stride, Range range,
                                      std::int32_t* codes) {
  const Index most = 256 + range.count / 16, last = size - sizeof(Word);
  KeyIndex index;
  std::vector<std::int64_t> samples;
  for (Index row = range.first; row < range.first + range.count; ++row) {
    const char* const item = items + row * stride;
    const auto differs_from = [&](const char* other) {
      std::uint64_t bits = word_at<Word>(item + last) ^ word_at<Word>(other + last);
      for (Index at = 0; at < last; at += sizeof(Word)) {
        bits |= word_at<Word>(item + at) ^ word_at<Word>(other + at);
      }
      return bits != 0;
    };
    std::uint64_t key = word_at<Word>(Long ? item + last : item);
    for (Index at = 0; Long && at < last; at += sizeof(Word)) {
      key = KeyIndex::mix(key) + word_at<Word>(item + at);
    }
    std::int32_t code = index.find(key);
    while (Long && code >= 0 && differs_from(items + samples[code] * stride))
      code = index.find(++key);
    if (code < 0) [[unlikely]] {
      if (index.size() == most) return {};
      code = index.add(key);
      samples.push_back(row);
    }
    codes[row] = code;
  }
  return samples;
}

}  // namespace

Numbering::Numbering(const void* items, Index rows, Index size, Index stride, std::int32_t* codes)
    : rows_(rows), codes_(codes), samples_(parts_for(rows)) {
  require(size > 0, "the labels are empty");
  const auto number = size == 8   ? number_part<std::uint64_t, false>
                      : size == 4 ? number_part<std::uint32_t, false>
                      : size == 1 ? number_part<std::uint8_t, false>
                      : size == 2 ? number_part<std::uint16_t, false>
                      : size > 8  ? number_part<std::uint64_t, true>
                                  : number_part<std::uint8_t, true>;
  parallel_for(parts_for(rows), [&](Index part, Index) {
    const Range range = part_of(rows, parts_for(rows), part);
    samples_[part] = number(static_cast<const char*>(items), size, stride, range, codes);
    checkpoint(range.count * size);
  });
}

std::vector<std::int64_t> Numbering::samples() const {
  std::vector<std::int64_t> all;
  for (const auto& some : samples_) {
    if (some.empty()) return {};
    all.insert(all.end(), some.begin(), some.end());
  }
  return all;
}

void Numbering::renumber(const std::int32_t* numbers) const {
  parallel_for(parts_for(rows_), [&](Index part, Index) {
    const std::int32_t* mine = numbers;
    for (Index before = 0; before < part; ++before) mine += samples_[before].size();
    const auto [first, count] = part_of(rows_, parts_for(rows_), part);
    for (Index row = first; row < first + count; ++row) codes_[row] = mine[codes_[row]];
  });
}

std::vector<double> class_weights(const Labels& labels) {
  constexpr Index kWays = 4;  // sums for each class, so that a run of one class does not wait
  const Index parts = parts_for(labels.rows), classes = labels.classes;
  std::vector<Buffer<double>> sums(parts);
  parallel_for(parts, [&](Index part, Index) {
    double* const mine = (sums[part] = Buffer<double>(kWays * classes)).data();
    const auto [first, count] = part_of(labels.rows, parts, part);
    const std::int32_t* const codes = labels.codes + first;
    std::int32_t outside = 0;
    for (Index i = 0; i < count; ++i)
      outside |= codes[i] | (static_cast<std::int32_t>(classes - 1) - codes[i]);
    require(outside >= 0, "a class number is out of range");
    in_batches(
        count, [=](Index i) { return codes[i] * kWays + (i & (kWays - 1)); },
        [=](Index i, Index at) { mine[at] += labels.weight_of(first + i); });
  });
  std::vector<double> totals(classes);
  for (const Buffer<double>& some : sums) {
    for (Index at = 0; at < some.size(); ++at) totals[at / kWays] += some[at];
  }
  return totals;
}

}  // namespace pyneuro
