// Keeps the controller's history of the first processes, and of those that it cost the most.

#include <algorithm>
#include <tuple>

#include "analysis/run/aggregates/aggregate.h"

namespace flip::analysis {
namespace {

constexpr size_t kFirstKept = 8;
constexpr size_t kDearestKept = 8;

// A blocked program would otherwise seem to pay many times its own time for one snapshot.
std::optional<double> OverheadOf(uint64_t flip_ns, uint64_t program_ns, uint64_t wall_ns) {
  constexpr uint64_t kWallPerLeastCpu = 50;
  if (program_ns <= wall_ns / kWallPerLeastCpu) return std::nullopt;
  return static_cast<double>(flip_ns) / static_cast<double>(program_ns);
}

History HistoryOf(const format::ProcessFile& file, std::optional<uint32_t> rank) {
  History history{.rank = rank,
                  .start_unix_ns = file.record.start_unix_ns,
                  .host = file.host,
                  .pid = file.record.pid,
                  .overhead = {},
                  .intervals = {}};
  uint64_t end_ns = 0;
  uint64_t flip_ns = 0;
  uint64_t program_ns = 0;
  for (const format::IntervalRecord& record : file.intervals) {
    history.intervals.push_back({.begin_ns = end_ns,
                                 .end_ns = end_ns + record.wall_ns,
                                 .recording_ns = record.recording_ns,
                                 .overhead = OverheadOf(record.flip_ns, record.program_ns, record.wall_ns),
                                 .promotions = record.promotions,
                                 .demotions = record.demotions,
                                 .target = record.target < 0 ? std::nullopt : std::optional(record.target),
                                 .timed = record.timed,
                                 .counted = record.counted});
    end_ns += record.wall_ns;
    AddSaturating(flip_ns, record.flip_ns);
    AddSaturating(program_ns, record.program_ns);
  }
  history.overhead = OverheadOf(flip_ns, program_ns, end_ns);
  return history;
}

// A launcher has no rank, and comes last.
auto OrderOf(const History& history) {
  return std::tuple(!history.rank, history.rank, history.start_unix_ns, std::string_view(history.host),
                    history.pid);
}

class Histories final : public Aggregate {
 public:
  using Aggregate::Aggregate;

  void AddProcess(const MappedProcess& process) override {
    if (process.file.intervals.empty()) return;
    std::vector<History>& histories = profile_.histories;
    History history = HistoryOf(process.file, process.rank);
    const auto later = std::ranges::upper_bound(histories, OrderOf(history), {}, OrderOf);
    histories.insert(later, std::move(history));
    if (histories.size() <= kFirstKept + kDearestKept) return;
    histories.erase(
        std::ranges::min_element(histories.begin() + kFirstKept, histories.end(), {},
                                 [](const History& other) { return other.overhead.value_or(0); }));
  }
};

}  // namespace

std::unique_ptr<Aggregate> MakeHistories(Totals& totals) { return std::make_unique<Histories>(totals); }

}  // namespace flip::analysis
