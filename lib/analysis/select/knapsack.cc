#include "analysis/select/knapsack.h"

#include <algorithm>
#include <bitset>
#include <functional>
#include <iterator>

namespace flip::analysis {
namespace {

constexpr size_t kMajorItems = 256;
constexpr size_t kMaxPackings = 1 << 16;

struct Packing {
  uint64_t weight = 0;
  uint64_t value = 0;
  std::bitset<kMajorItems> taken;
};

// Keeps the lightest packing of each band of values.
void KeepImprovements(std::vector<Packing>& packings, uint64_t band) {
  size_t kept = 0;
  uint64_t needed = 0;
  for (const Packing& packing : packings) {
    if (packing.value < needed) continue;
    needed = packing.value + band;
    packings[kept++] = packing;
  }
  packings.resize(kept);
}

// The packings that no lighter one matches in value, by rising weight.
std::vector<Packing> BestPackings(std::span<const KnapsackItem> items, std::span<const size_t> major,
                                  uint64_t capacity) {
  std::vector<Packing> packings(1);
  std::vector<Packing> extended;
  std::vector<Packing> merged;
  for (size_t bit = 0; bit < major.size(); ++bit) {
    const KnapsackItem& item = items[major[bit]];
    extended.clear();
    for (const Packing& packing : packings) {
      if (item.weight > capacity - packing.weight) break;
      extended.push_back({packing.weight + item.weight, packing.value + item.value, packing.taken});
      extended.back().taken.set(bit);
    }
    merged.clear();
    std::ranges::merge(packings, extended, std::back_inserter(merged),
                       [](const Packing& a, const Packing& b) {
                         return a.weight != b.weight ? a.weight < b.weight : a.value > b.value;
                       });
    packings.swap(merged);
    KeepImprovements(packings, 1);
    if (packings.size() > kMaxPackings) KeepImprovements(packings, packings.back().value / kMaxPackings + 1);
  }
  return packings;
}

// The packing that is worth the most once its spare room is filled with a prefix of `minor`.
const Packing& BestWithMinorItems(const std::vector<Packing>& packings, std::span<const KnapsackItem> items,
                                  std::span<const size_t> minor, uint64_t capacity) {
  std::vector<KnapsackItem> prefixes(1);
  for (const size_t index : minor) {
    const KnapsackItem last = prefixes.back();
    if (items[index].weight > capacity - last.weight) break;
    prefixes.push_back({last.weight + items[index].weight, last.value + items[index].value});
  }
  return *std::ranges::max_element(packings, {}, [&](const Packing& packing) {
    const auto too_heavy =
        std::ranges::upper_bound(prefixes, capacity - packing.weight, {}, &KnapsackItem::weight);
    return packing.value + std::prev(too_heavy)->value;
  });
}

}  // namespace

std::vector<size_t> PackKnapsack(std::span<const KnapsackItem> items, uint64_t capacity) {
  std::vector<size_t> candidates;
  for (size_t i = 0; i < items.size(); ++i) {
    if (items[i].value > 0 && items[i].weight <= capacity) candidates.push_back(i);
  }
  std::ranges::stable_sort(candidates, std::greater(), [&](size_t i) { return items[i].value; });
  const std::span<size_t> major = std::span(candidates).first(std::min(candidates.size(), kMajorItems));
  const std::span<size_t> minor = std::span(candidates).subspan(major.size());
  std::ranges::stable_sort(minor, [&](size_t a, size_t b) {
    return __uint128_t{items[a].value} * items[b].weight > __uint128_t{items[b].value} * items[a].weight;
  });

  const std::vector<Packing> packings = BestPackings(items, major, capacity);
  const Packing& best = BestWithMinorItems(packings, items, minor, capacity);
  std::vector<size_t> taken;
  std::vector<size_t> untaken(minor.begin(), minor.end());
  for (size_t bit = 0; bit < major.size(); ++bit) (best.taken[bit] ? taken : untaken).push_back(major[bit]);
  // The minor items come first. A major one fits only if rounding dropped it.
  uint64_t room = capacity - best.weight;
  for (const size_t index : untaken) {
    if (items[index].weight > room) continue;
    room -= items[index].weight;
    taken.push_back(index);
  }
  std::ranges::sort(taken);
  return taken;
}

}  // namespace flip::analysis
