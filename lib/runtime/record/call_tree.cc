#include "runtime/record/call_tree.h"

#include <algorithm>

namespace flip::runtime {

using format::FunctionKey;

namespace {

// Neighbouring functions under one parent get neighbouring buckets, which spares a large tree cache misses.
uint64_t HashOf(const Place& parent, FunctionKey function) {
  constexpr uint64_t kBlockBits = 0xffffffe0;
  constexpr uint64_t kBlockBytes = 32;
  const auto key = static_cast<uint64_t>(function);
  return PairKey(parent.index, (key & kBlockBits) / kBlockBytes + Scatter(key & ~kBlockBits));
}

}  // namespace

bool CallTree::Init() {
  Place root{};
  root.function = FunctionKey::kRoot;
  return places_.Add(root) != nullptr;
}

const Place* CallTree::Child(PlaceIndex caller, FunctionKey function) {
  const Place& parent = places_[places_[caller].context];
  if (const Place* known = Find(parent, function)) return known;

  Place* outer_call = nullptr;
  const Place* top_of_recursion = nullptr;
  for (Place* place = &places_[parent.index]; place->index != kRoot; place = &places_[place->parent]) {
    if (outer_call == nullptr && place->function == function) (outer_call = place)->reentered = true;
    if (place->reentered) top_of_recursion = place;
  }
  const bool too_deep = parent.depth >= format::kMaxDepth - 2;
  if (too_deep || (top_of_recursion != nullptr && ++recursive_places_ > kMaxRecursivePlaces)) {
    recursive_places_ = std::min(recursive_places_, kMaxRecursivePlaces);
    const Place* gap =
        FindOrAdd(too_deep ? places_[kRoot] : *top_of_recursion, FunctionKey::kUnknownCallers, {});
    return gap != nullptr ? FindOrAdd(*gap, function, gap->index) : nullptr;
  }

  const bool folds = outer_call != nullptr && outer_call->distinct_functions == parent.distinct_functions;
  const Place* child = FindOrAdd(parent, function, folds ? std::optional(outer_call->index) : std::nullopt);
  if (child != nullptr && outer_call == nullptr) ++places_[child->index].distinct_functions;
  return child;
}

const Place* CallTree::FindOnPath(PlaceIndex path, FunctionKey function) const {
  for (const Place* place = &places_[path]; place->index != kRoot; place = &places_[place->parent]) {
    if (place->function == function) return place;
  }
  return nullptr;
}

const Place* CallTree::Find(const Place& parent, FunctionKey function) const {
  return places_.Find(HashOf(parent, function),
                      [&](const Place& place) { return place.function == function; });
}

const Place* CallTree::FindOrAdd(const Place& parent, FunctionKey function,
                                 std::optional<PlaceIndex> context) {
  if (const Place* known = Find(parent, function)) return known;
  return places_.Add({.hash = HashOf(parent, function),
                      .next = nullptr,
                      .function = function,
                      .index = size(),
                      .parent = parent.index,
                      .context = context.value_or(size()),
                      .depth = static_cast<uint16_t>(parent.depth + 1),
                      .distinct_functions = parent.distinct_functions,
                      .reentered = false});
}

}  // namespace flip::runtime
