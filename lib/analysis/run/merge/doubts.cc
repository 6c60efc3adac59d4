#include "analysis/run/merge/doubts.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <span>

#include "analysis/run/merge/thread_tree.h"

namespace flip::analysis {
namespace {

constexpr double kSquareMicrosecond = 1e6;

uint64_t Whole(double value) { return static_cast<uint64_t>(std::clamp(std::round(value), 0.0, 1.8e19)); }
double Squared(double value) { return value * value; }

// Some of a timing's shares. Samples place those that are awake, and looks the others, each by themselves.
struct Portion {
  std::array<double, 2> ns{};
  std::array<double, 2> variance{};
  bool holds_timing = false;

  void Add(const Share& share) {
    if (share.kind == Share::Kind::kSuspended) return;
    ns.at(static_cast<size_t>(share.kind)) += static_cast<double>(share.amounts.self_ns);
    variance.at(static_cast<size_t>(share.kind)) += share.variance;
  }
  void Add(const Portion& other) {
    for (size_t kind = 0; kind < ns.size(); ++kind) {
      ns[kind] += other.ns[kind];
      variance[kind] += other.variance[kind];
    }
    holds_timing = holds_timing || other.holds_timing;
  }
  [[nodiscard]] double all_ns() const { return ns[0] + ns[1]; }

  // Of the line between awake and asleep, whose sum is known.
  [[nodiscard]] double VarianceBetweenKinds() const {
    return variance[0] > 0 && variance[1] > 0 ? variance[0] * variance[1] / (variance[0] + variance[1]) : 0;
  }
};

struct Portions {
  Portion self;
  Portion total;
};

// The shares of one timing.
struct Draw {
  std::span<const Share> shares;
  Portion whole;
  double between_kinds = 0;

  // A third of the waits that nothing has seen may belong to the other kind.
  [[nodiscard]] double VarianceOfGuesses() const {
    if (whole.ns[0] == 0 || whole.ns[1] == 0) return 0;
    double guessed_ns = 0;
    for (const Share& share : shares) guessed_ns += share.guessed_ns;
    return Squared(guessed_ns / 6);
  }

  // The timing's time is measured, so only the fraction that `part` takes of it is in doubt.
  [[nodiscard]] uint64_t VarianceUs2(const Portion& part) const {
    double variance = 0;
    std::array<double, 2> fractions{};
    for (size_t kind = 0; kind < fractions.size(); ++kind) {
      if (part.ns[kind] == 0) continue;
      const double fraction = fractions[kind] = part.ns[kind] / whole.ns[kind];
      variance += Squared(1 - fraction) * part.variance[kind] +
                  Squared(fraction) * (whole.variance[kind] - part.variance[kind]);
      // A few samples that all hit the callee do not prove that its caller took no time.
      if (!part.holds_timing) variance += Squared(fraction * part.variance[kind] / part.ns[kind]) / 2;
    }
    return Whole((variance + Squared(fractions[0] - fractions[1]) * between_kinds) / kSquareMicrosecond);
  }

  [[nodiscard]] Doubt DoubtOf(const Portions& part) const {
    const double inside_ns = part.total.all_ns();
    return {.self_variance_us2 = VarianceUs2(part.self),
            .total_variance_us2 = VarianceUs2(part.total),
            .crossed_ns = Whole(part.total.holds_timing ? whole.all_ns() - inside_ns : inside_ns)};
  }
};

// Only those that move time to another node.
std::vector<Draw> DrawsOf(std::span<const Share> shares) {
  std::vector<Draw> draws;
  double between_kinds = 0;
  while (!shares.empty()) {
    const auto is_later = [&](const Share& share) { return share.timing != shares.front().timing; };
    Draw draw{.shares = {shares.begin(), std::ranges::find_if(shares, is_later)}, .whole = {}};
    shares = shares.subspan(draw.shares.size());
    for (const Share& share : draw.shares) draw.whole.Add(share);
    between_kinds += draw.between_kinds = draw.whole.VarianceBetweenKinds();
    if (std::ranges::any_of(draw.shares, [](const Share& share) { return share.to != share.from; }))
      draws.push_back(draw);
  }
  // The thread's blocked time is measured too, so what one timing has too much of it the others must lack.
  for (Draw& draw : draws) {
    if (draw.between_kinds > 0) draw.between_kinds *= 1 - draw.between_kinds / between_kinds;
    draw.between_kinds += draw.VarianceOfGuesses();
  }
  return draws;
}

// The nodes on the way to a timing's shares, each after its parent.
class Reach {
 public:
  explicit Reach(const ThreadTree& tree) : tree_(tree), slots_(tree.nodes.size()) {}

  // The root is first.
  std::span<const std::pair<NodeIndex, Portions>> Of(std::span<const Share> shares) {
    for (const auto& [node, portions] : reached_) slots_[node] = 0;
    reached_.assign(1, {});
    At(shares.front().from).self.holds_timing = true;
    for (const Share& share : shares) At(share.to).self.Add(share);
    for (auto& [node, portions] : reached_ | std::views::drop(1) | std::views::reverse) {
      portions.total.Add(portions.self);
      reached_[slots_[tree_.nodes[node].parent]].second.total.Add(portions.total);
    }
    return reached_;
  }

 private:
  Portions& At(NodeIndex node) {
    const size_t known = reached_.size();
    for (NodeIndex at = node; at != kRootNode && slots_[at] == 0; at = tree_.nodes[at].parent)
      reached_.emplace_back(at, Portions{});
    std::ranges::reverse(std::span(reached_).subspan(known));
    for (size_t slot = known; slot < reached_.size(); ++slot) slots_[reached_[slot].first] = slot;
    return reached_[slots_[node]].second;
  }

  const ThreadTree& tree_;
  std::vector<uint32_t> slots_;  // By node: its place in reached_, or 0.
  std::vector<std::pair<NodeIndex, Portions>> reached_;
};

}  // namespace

ThreadDoubts DoubtsOf(const ThreadTree& tree) {
  ThreadDoubts doubts;
  const std::vector<Draw> draws = DrawsOf(tree.shares);
  if (draws.empty()) return doubts;
  const std::vector<bool> outermost = tree.Outermost();
  Reach reach(tree);
  absl::flat_hash_map<FunctionId, Portions> functions;
  for (const Draw& draw : draws) {
    const auto note = [&](auto& list, uint32_t index, const Portions& portions) {
      const Doubt doubt = draw.DoubtOf(portions);
      if ((doubt.self_variance_us2 | doubt.total_variance_us2 | doubt.crossed_ns) != 0)
        list.emplace_back(index, doubt);
    };
    functions.clear();
    for (const auto& [node, portions] : reach.Of(draw.shares).subspan(1)) {
      note(doubts.nodes, node, portions);
      Portions& sums = functions[tree.nodes[node].function];
      sums.self.Add(portions.self);
      if (outermost[node]) sums.total.Add(portions.total);
    }
    for (const auto& [function, portions] : functions) note(doubts.functions, function, portions);
  }
  return doubts;
}

void Doubt::Add(const Doubt& other) {
  AddSaturating(self_variance_us2, other.self_variance_us2);
  AddSaturating(total_variance_us2, other.total_variance_us2);
  AddSaturating(crossed_ns, other.crossed_ns);
  AddSaturating(clocked_ns, other.clocked_ns);
  resolution = {std::max(resolution.sample_ns, other.resolution.sample_ns),
                std::max(resolution.look_ns, other.resolution.look_ns)};
  beside_untimed_calls = beside_untimed_calls || other.beside_untimed_calls;
}

// A sample can hit a timed function just outside its sleds.
bool Doubt::SpoilsTotal(const Figures& figures) const { return crossed_ns > figures.total_ns / 100; }

bool Doubt::SpoilsSelf(const Figures& figures) const {
  // Blocked time that no look has found has no cause.
  const uint64_t vague_ns = figures.blocked_on(format::Cause::kOther);
  const bool was_seen = figures.samples > 0 || figures.blocked_ns() - vague_ns > figures.self_ns / 2;
  return beside_untimed_calls && figures.self_ns > 0 && (!was_seen || vague_ns > figures.self_ns / 2);
}

void Doubt::SetErrors(Figures& figures) const {
  // Looks are much rarer than samples, and few functions that were seen running also block unseen.
  // Nor do the callees of a timed function in which the looks have found the thread.
  const bool may_block = figures.blocked_ns() == 0 ? figures.samples == 0
                                                   : figures.time != Basis::kMeasured ||
                                                         figures.blocked_on(format::Cause::kOther) > 0;
  const uint64_t resolution_ns = std::max(resolution.sample_ns, may_block ? resolution.look_ns : 0);
  const auto error_ns = [&](uint64_t variance_us2) {
    return Whole(2 * std::sqrt(static_cast<double>(variance_us2) * kSquareMicrosecond +
                               kUnseenSamples * Squared(static_cast<double>(resolution_ns))));
  };
  if (figures.self_time == Basis::kMeasured || figures.time == Basis::kUnavailable) return;
  figures.self_error_ns = error_ns(self_variance_us2);
  if (figures.time == Basis::kMeasured) {
    // The truth lies between 0 and what the clock has given it.
    const uint64_t given_away_ns = clocked_ns - std::min(clocked_ns, figures.self_ns);
    figures.self_error_ns = std::min(figures.self_error_ns, std::max(figures.self_ns, given_away_ns));
    return;
  }
  figures.total_error_ns = error_ns(total_variance_us2);
  if (figures.samples == 0) return;

  // Timed callers that are too brief to be sampled keep their callees' time. The callee's own samples tell.
  const auto sampled_ns = static_cast<double>(figures.sampled_cpu_ns);
  const double noise_ns = 2 * sampled_ns / std::sqrt(static_cast<double>(figures.samples));
  const double lacking_ns = sampled_ns - static_cast<double>(figures.self_ns);
  if (lacking_ns <= noise_ns) return;
  for (uint64_t* error : {&figures.self_error_ns, &figures.total_error_ns})
    *error = std::max(*error, Whole(lacking_ns + noise_ns));
}

}  // namespace flip::analysis
