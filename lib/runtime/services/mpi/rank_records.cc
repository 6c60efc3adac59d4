#include "runtime/services/mpi/rank_records.h"

#include "base/run_id.h"
#include "format/record_sink.h"

namespace flip::runtime {

void RecordRank() {
  static constinit format::RankRecord record{};
  const std::optional<Rank> rank = RankFromLauncher();
  if (!rank) return;
  record = {rank->rank, rank->ranks};
  flip_add_record_source([](format::RecordSink& sink) { sink.Add(record); });
}

}  // namespace flip::runtime
