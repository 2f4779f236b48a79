// An ordered covering. The first match wins, so an entry may cover any key that an entry above it
// has caught. The routes are taken from the rarest to the commonest. The keys of one route are
// merged, with a wildcard wherever they differ, for as long as that covers no other route's
// waiting key. So the exceptions come first, and broad rules last.
#include "spiking/minimize.hpp"

#include <algorithm>
#include <map>

#include "core/watch.hpp"

namespace pyneuro {
namespace {

using Keys = std::vector<std::uint32_t>;  // ascending

bool covers_any(Entry entry, const Keys& keys) {
  const auto first = std::ranges::lower_bound(keys, entry.key);
  const auto end = std::upper_bound(first, keys.end(), entry.key | ~entry.mask);
  checkpoint(20 + (end - first) / 4);
  return std::any_of(first, end,
                     [=](std::uint32_t key) { return (key & entry.mask) == entry.key; });
}

// With `by_default`, passages that default routing serves get no entry. Their keys then wait to the
// end, so no entry of another route catches them.
RouterTable covering(const std::vector<Passage>& passages, bool by_default) {
  std::map<std::uint32_t, Keys> by_route;
  std::vector<Passage> waiting = passages;
  for (const auto [key, route, is_default] : passages) {
    if (!(by_default && is_default)) by_route[route].push_back(key);
  }
  std::vector<std::pair<std::uint32_t, Keys>> groups(by_route.begin(), by_route.end());
  std::ranges::stable_sort(groups, {}, [](const auto& group) { return group.second.size(); });
  RouterTable table;
  Keys others;
  for (const auto& [route, keys] : groups) {
    const auto is_served = [&, own = route](Passage passage) {
      return passage.route == own && !(by_default && passage.is_default);
    };
    std::erase_if(waiting, is_served);
    others.clear();
    for (const Passage passage : waiting) {
      if (passage.route != route) others.push_back(passage.key);
    }
    checkpoint(2 * std::ssize(waiting));
    const Index first_entry = std::ssize(table);
    for (const std::uint32_t key : keys) {
      Index at = std::ssize(table);
      while (at-- > first_entry) {  // the latest entry is the nearest in key
        const std::uint32_t mask = table[at].mask & ~(table[at].key ^ key);
        const Entry merged{key & mask, mask, route};
        if (mask != table[at].mask && covers_any(merged, others)) continue;
        table[at] = merged;
        break;
      }
      if (at < first_entry) table.push_back({key, kCoreMask, route});
    }
  }
  return table;
}

}  // namespace

RouterTable minimized_table(std::vector<Passage> passages) {
  std::ranges::sort(passages, {}, &Passage::key);
  RouterTable table = covering(passages, true);
  if (std::ranges::none_of(passages, &Passage::is_default)) return table;
  RouterTable explicit_table = covering(passages, false);
  return explicit_table.size() < table.size() ? explicit_table : table;
}

}  // namespace pyneuro
