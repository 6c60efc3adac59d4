// Prints what the reader makes of the traces in a profile, one line for each thing, for tests/e2e/traces.py.

#include <cinttypes>
#include <cstdio>
#include <map>

#include "base/error.h"
#include "base/mapped_file.h"
#include "format/profile_directory.h"
#include "format/reader.h"
#include "format/trace_reader.h"

namespace flip::format {
namespace {

void PrintGroup(const RankGroup& group) {
  std::printf("\t");
  for (uint32_t rank = 0; rank < group.size(); ++rank) std::printf("%d ", group[rank]);
}

void PrintEvent(const Event& event) {
  std::printf("event\t%d\t%" PRIu64 "\t%u\t%" PRIu64 "\t%d\t%u\t%" PRIu64, static_cast<int>(event.kind),
              event.time_ns, event.node, event.call_begin_ns, event.is_cut, event.tid, event.lost_events);
  std::printf("\t%d\t%d", event.is_team, event.is_resumed);
  const MpiEvent& mpi = event.mpi;
  if (IsMpiEvent(event.kind)) {
    std::printf("\t%u\t%d\t%d\t%d\t%d\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64,
                mpi.communicator, mpi.peer, event.world_peer, mpi.tag, static_cast<int>(mpi.collective),
                mpi.sent, mpi.received, mpi.request, mpi.number, mpi.order);
  }
  std::printf("\n");
}

void PrintTrace(const ProcessFile& process, const TraceFile& trace) {
  const TraceSummary& summary = trace.summary();
  std::printf("process\t%u\t%d\t%d\t%d\t%" PRIu64 "\n", process.record.pid,
              process.mpi ? static_cast<int>(process.mpi->record.rank) : -1,
              summary.stop == TraceStop::kLimit, summary.ends_early, summary.untimed_mpi_events);
  for (const ClockOffset& offset : summary.offsets)
    std::printf("offset\t%" PRIu64 "\t%" PRId64 "\t%" PRIu64 "\n", offset.local_ns, offset.offset_ns,
                offset.error_ns);
  for (const Communicator& communicator : summary.communicators) {
    std::printf("communicator\t%" PRIu64 "\t%u", communicator.id, communicator.rank);
    PrintGroup(communicator.group);
    PrintGroup(communicator.remote_group);
    std::printf("\n");
  }
  std::map<FunctionKey, std::string> names;
  for (const Symbol& symbol : process.symbols) names[symbol.record.function] = symbol.name;
  for (size_t thread = 0; thread < summary.threads.size(); ++thread) {
    std::printf("thread\n");
    for (const NodeRecord& node : summary.threads[thread].nodes)
      std::printf("node\t%u\t%s\n", node.parent, names[node.function].c_str());
    EventCursor cursor(trace, thread);
    while (const Event* event = cursor.Next()) PrintEvent(*event);
  }
}

void PrintTraces(const std::string& profile) {
  for (const std::string& path : ListProcessFiles(profile)) {
    const ProcessFile process = ParseProcessFile(MappedFile(path).bytes(), path);
    if (const std::optional<std::string> trace = FindTraceFile(path))
      PrintTrace(process, TraceFile(*trace, process.modules.size()));
  }
}

}  // namespace
}  // namespace flip::format

int main(int argc, char** argv) {
  try {
    for (const char* profile : std::span(argv, argc).subspan(1)) flip::format::PrintTraces(profile);
  } catch (const flip::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
