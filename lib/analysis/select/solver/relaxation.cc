#include "analysis/select/solver/relaxation.h"

#include <algorithm>
#include <limits>
#include <numeric>

namespace flip::analysis::selection {
namespace {

constexpr uint32_t kNone = std::numeric_limits<uint32_t>::max();
constexpr double kRelaxedRoundingError = 1e-12;

// Finds the most profitable set of items that holds all it needs, as a minimum cut by push and relabel: each
// item passes its profit on to pay for the losses of those it needs. What profit is left over bounds that of
// the best set at any moment, and equals it at the end.
class BestClosure {
 public:
  // `places` gives each item's index in `items`, or kNone.
  BestClosure(const Adjacency& needs, std::span<const ItemId> items, std::span<const uint32_t> places,
              std::vector<double> profits, Effort& effort)
      : size_(items.size()), profits_(std::move(profits)), starts_(size_ + 1), effort_(effort) {
    const auto for_each_arc = [&](auto visit) {
      for (uint32_t from = 0; from < size_; ++from) {
        effort_.Spend(1 + needs[items[from]].size());
        for (const ItemId need : needs[items[from]]) {
          if (places[need] != kNone) visit(from, places[need]);
        }
      }
    };
    for_each_arc([&](uint32_t from, uint32_t to) { ++starts_[from + 1], ++starts_[to + 1]; });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    channels_.resize(starts_.back());
    cursors_ = starts_;
    for_each_arc([&](uint32_t from, uint32_t to) {
      const uint32_t out = cursors_[from]++;
      const uint32_t back = cursors_[to]++;
      channels_[out] = {to, back, std::numeric_limits<double>::infinity()};
      channels_[back] = {from, out, 0};
    });
  }

  // False if the effort ran out first.
  bool Find() {
    for (MeasureDistances(); !active_.empty(); MeasureDistances()) {
      if (effort_.exhausted()) return false;
      // Distances go stale, and measuring them again is worth about as much work as it takes.
      const int64_t stale_at = effort_.steps_left - static_cast<int64_t>(size_ + channels_.size());
      for (size_t at = 0; at < active_.size() && effort_.steps_left > stale_at; ++at) Discharge(active_[at]);
    }
    return true;
  }

  [[nodiscard]] bool holds(uint32_t place) const { return distances_[place] >= size_; }

  [[nodiscard]] double ProfitBound() const {
    double sum = 0;
    for (const double profit : profits_) sum += std::max(profit, 0.0);
    return sum;
  }

 private:
  struct Channel {
    uint32_t to = 0;
    uint32_t reverse = 0;
    double room = 0;
  };

  // From each item to the nearest one with a loss.
  void MeasureDistances() {
    effort_.Spend(size_);
    distances_.assign(size_, size_);
    cursors_ = starts_;
    active_.clear();
    for (uint32_t place = 0; place < size_; ++place) {
      if (profits_[place] >= 0) continue;
      distances_[place] = 0;
      active_.push_back(place);
    }
    for (size_t at = 0; at < active_.size(); ++at) {
      const uint32_t place = active_[at];
      effort_.Spend(starts_[place + 1] - starts_[place]);
      for (uint32_t index = starts_[place]; index < starts_[place + 1]; ++index) {
        const Channel& channel = channels_[index];
        if (distances_[channel.to] < size_ || channels_[channel.reverse].room <= 0) continue;
        distances_[channel.to] = distances_[place] + 1;
        active_.push_back(channel.to);
      }
    }
    std::erase_if(active_, [&](uint32_t place) { return profits_[place] <= 0; });
    std::ranges::reverse(active_);  // The farthest go first, and their profits travel on together.
  }

  void Discharge(uint32_t place) {
    while (profits_[place] > 0 && distances_[place] < size_) {
      if (cursors_[place] == starts_[place + 1]) {
        Relabel(place);
        continue;
      }
      effort_.Spend(1);
      Channel& channel = channels_[cursors_[place]];
      if (channel.room <= 0 || distances_[channel.to] + 1 != distances_[place]) {
        ++cursors_[place];
        continue;
      }
      const double amount = std::min(profits_[place], channel.room);
      channel.room -= amount;
      channels_[channel.reverse].room += amount;
      profits_[place] -= amount;
      const bool was_active = profits_[channel.to] > 0;
      profits_[channel.to] += amount;
      if (!was_active && profits_[channel.to] > 0) active_.push_back(channel.to);
    }
  }

  void Relabel(uint32_t place) {
    effort_.Spend(1 + starts_[place + 1] - starts_[place]);
    uint32_t nearest = size_;
    for (uint32_t index = starts_[place]; index < starts_[place + 1]; ++index) {
      if (channels_[index].room > 0) nearest = std::min(nearest, distances_[channels_[index].to]);
    }
    distances_[place] = nearest + 1;
    cursors_[place] = starts_[place];
  }

  uint32_t size_;
  std::vector<double> profits_;
  std::vector<uint32_t> starts_;
  std::vector<uint32_t> cursors_;
  std::vector<Channel> channels_;
  std::vector<uint32_t> distances_;
  std::vector<uint32_t> active_;
  Effort& effort_;
};

struct Total {
  double value = 0;
  double weight = 0;
};

}  // namespace

// At the undecided items' mean value per weight, the best closure is the better part of them. If that fits it
// is taken, and if not the rest is dropped, until no part is better than the whole.
Relaxation Relax(const Knapsack& knapsack, std::vector<ItemId> items, std::span<const double> weights,
                 double capacity, Effort& effort) {
  const auto total_of = [&](const std::vector<ItemId>& some) {
    Total total;
    for (const ItemId item : some) {
      total.value += static_cast<double>(knapsack.values[item]);
      total.weight += weights[item];
    }
    return total;
  };
  Relaxation result;
  double whole_value = 0;
  const auto take_if_fitting = [&](const std::vector<ItemId>& some) {
    const Total total = total_of(some);
    if (total.weight > capacity) return false;
    capacity -= total.weight;
    whole_value += total.value;
    result.whole.insert(result.whole.end(), some.begin(), some.end());
    return true;
  };

  result.bound = total_of(items).value;
  std::vector<uint32_t> places(knapsack.values.size(), kNone);
  while (!take_if_fitting(items)) {
    const Total total = total_of(items);
    result.price = total.value / total.weight;
    result.share = capacity / total.weight;
    std::vector<double> profits;
    profits.reserve(items.size());
    for (const ItemId item : items) {
      places[item] = profits.size();
      profits.push_back(static_cast<double>(knapsack.values[item]) - result.price * weights[item]);
    }
    BestClosure closure(knapsack.needs, items, places, std::move(profits), effort);
    const bool found = closure.Find();
    const double profit = closure.ProfitBound();
    result.bound = std::min(result.bound, whole_value + result.price * capacity + profit);

    std::vector<ItemId> better;
    std::vector<ItemId> worse;
    for (const ItemId item : items) {
      (closure.holds(std::exchange(places[item], kNone)) ? better : worse).push_back(item);
    }
    if (!found || profit <= kRelaxedRoundingError * total.value || better.empty() || worse.empty()) {
      result.partial = std::move(items);
      break;
    }
    items = std::move(take_if_fitting(better) ? worse : better);
  }
  result.bound *= 1 + kRelaxedRoundingError;
  return result;
}

}  // namespace flip::analysis::selection
