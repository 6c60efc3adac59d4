#pragma once

#include <cstdint>

#include "format/records.h"
#include "runtime/record/table.h"

namespace flip::runtime {

using PlaceIndex = uint32_t;

// A call path. Timed calls and samples both refer to places.
struct Place {
  uint64_t hash;
  Place* next;
  format::FunctionKey function;
  PlaceIndex index;
  PlaceIndex parent;
  PlaceIndex context;  // Where its callees go: itself or, for a recursive call, the outer call.
  uint16_t depth;
  uint16_t distinct_functions;  // On the path to it.
};

// One thread's call paths. Only that thread changes it, and it neither locks nor uses the heap.
//
// A recursive call is folded into the outer call when no new function has joined the path in between. That
// bounds the depth, yet every path keeps its true set of functions, so total times stay exact.
class CallTree {
 public:
  static constexpr PlaceIndex kRoot = 0;

  // Returns false if there is no memory.
  bool Init();

  // Null if the tree is full.
  const Place* Child(PlaceIndex caller, format::FunctionKey function);

  const Place& operator[](PlaceIndex index) const { return places_[index]; }
  [[nodiscard]] uint32_t size() const { return places_.size(); }

 private:
  Table<Place> places_;
};

}  // namespace flip::runtime
