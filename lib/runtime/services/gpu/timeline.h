#pragma once

#include <cstdint>
#include <deque>

namespace flip::runtime::gpu {

// When a device was busy of late, from spans that come in any order and may overlap.
class Timeline {
 public:
  struct Added {
    uint64_t new_time = 0;        // What no earlier span had covered.
    double weighted_overlap = 0;  // The rest, by the greater weight of the two.
  };

  Added Add(uint64_t begin, uint64_t end, double weight);
  [[nodiscard]] bool Covers(uint64_t time) const;

 private:
  struct Piece {
    uint64_t begin;
    uint64_t end;
    double weight;
  };

  std::deque<Piece> pieces_;  // In order, and apart.
};

}  // namespace flip::runtime::gpu
