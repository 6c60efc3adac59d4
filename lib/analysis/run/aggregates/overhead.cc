// What counting has cost, and the time of which FLIP's costs are stated as a share.

#include "format/overhead.h"

#include "analysis/run/aggregates/aggregate.h"

namespace flip::analysis {
namespace {

class OverheadSums final : public Aggregate {
 public:
  using Aggregate::Aggregate;

  void AddThread(const MappedProcess&, const format::Thread& thread, const ThreadTree&) override {
    if (!thread.pace) return;
    std::optional<uint64_t>& counting_ns = profile_.overhead.counting_ns;
    // The estimate could otherwise leave nothing of a program that only makes calls.
    AddSaturating(counting_ns ? *counting_ns : counting_ns.emplace(),
                  std::min(thread.pace->counting_ns, ProgramNs(thread.record) / 2));
  }

  void Finish(std::span<const FunctionId>) override {
    uint64_t longest_ns = 0;
    for (const Process& process : profile_.processes)
      longest_ns = std::max(longest_ns, process.recorded_ns());
    uint64_t wall_ns = 0;  // Each rank has its own.
    for (size_t rank = 0; rank < std::max<size_t>(profile_.job.ranks.size(), 1); ++rank)
      AddSaturating(wall_ns, longest_ns);
    const Figures& all = profile_.all_time;
    // Without what FLIP and tools have added, or a busy program that they slow much would seem to sleep.
    if (all.is_split) wall_ns = std::min(wall_ns, all.self_ns);
    Overhead& overhead = profile_.overhead;
    overhead.base_ns = format::OverheadBaseNs(overhead.program_ns - overhead.counting_ns.value_or(0), wall_ns,
                                              all.is_split ? std::optional(all.ready_ns) : std::nullopt);
  }
};

}  // namespace

std::unique_ptr<Aggregate> MakeOverhead(Totals& totals) { return std::make_unique<OverheadSums>(totals); }

}  // namespace flip::analysis
