#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace flip::runtime {

// Finds out whether the tick's samples are biased, by holding them against a few at random moments. Pure.
class StepTest {
 public:
  // Where a sample was, told in two ways: by its function, and by its call path. Any numbers will do.
  using Place = std::array<uint64_t, 2>;

  // `audits` is how many of those are to be expected in the time that the tick stands for.
  void AddTick(const Place& place, double audits);
  // Returns whether the two kinds now differ by more than chance.
  bool AddAudit(const Place& place);

 private:
  struct Bin {
    float audits = 0;
    float expected = 0;
  };
  static constexpr unsigned kBinBits = 4;

  Bin& BinOf(const Place& place, size_t way);
  [[nodiscard]] bool Differs(const Bin& bin) const;

  std::array<std::array<Bin, 1 << kBinBits>, std::tuple_size_v<Place>> bins_{};
  Place last_tick_{};
  Bin all_;
  float squares_ = 0;  // Of what the ticks have added.
};

}  // namespace flip::runtime
