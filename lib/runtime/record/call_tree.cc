#include "runtime/record/call_tree.h"

namespace flip::runtime {

using format::FunctionKey;

bool CallTree::Init() {
  Place root{};
  root.function = FunctionKey::kRoot;
  return places_.Add(root) != nullptr;
}

const Place* CallTree::Child(PlaceIndex caller, FunctionKey function) {
  const Place* parent = &places_[places_[caller].context];
  if (parent->depth == format::kMaxDepth) {
    parent = Child(kRoot, FunctionKey::kUnknownCallers);
    if (parent == nullptr) return nullptr;
  }
  const uint64_t hash = PairKey(parent->index, Scatter(static_cast<uint64_t>(function)));
  if (const Place* known =
          places_.Find(hash, [&](const Place& place) { return place.function == function; })) {
    return known;
  }

  const Place* outer_call = parent;
  while (outer_call->index != kRoot && outer_call->function != function)
    outer_call = &places_[outer_call->parent];
  const bool is_new = outer_call->index == kRoot;
  const bool folds = !is_new && outer_call->distinct_functions == parent->distinct_functions;
  return places_.Add(
      {.hash = hash,
       .next = nullptr,
       .function = function,
       .index = size(),
       .parent = parent->index,
       .context = folds ? outer_call->index : size(),
       .depth = static_cast<uint16_t>(parent->depth + 1),
       .distinct_functions = static_cast<uint16_t>(parent->distinct_functions + (is_new ? 1 : 0))});
}

}  // namespace flip::runtime
