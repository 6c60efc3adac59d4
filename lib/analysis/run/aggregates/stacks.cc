// Where the threads stood in a process that did not end.

#include <vector>

#include "analysis/run/aggregates/aggregate.h"
#include "analysis/run/names/mpi_names.h"

namespace flip::analysis {
namespace {

// A rank that leaves MPI_Abort through exit records no stacks, but its tree has the path to that call.
std::vector<LocalFunction> PathToAbort(const format::Thread& thread, LocalFunctions& functions,
                                       std::span<const format::FunctionKey> aborts) {
  std::vector<LocalFunction> frames;
  const auto abort = std::ranges::find_first_of(thread.nodes, aborts, {}, &format::NodeRecord::function);
  if (abort == thread.nodes.end()) return frames;
  for (size_t at = abort - thread.nodes.begin(); at != 0; at = thread.nodes[at].parent)
    frames.push_back(functions[thread.nodes[at].function]);
  std::ranges::reverse(frames);
  return frames;
}

std::vector<FunctionId> ShownFrames(std::span<const LocalFunction> frames) {
  while (frames.size() > 1 && frames[0].IsStartup(frames[1].is_libc_start)) frames = frames.subspan(1);
  std::vector<FunctionId> shown;
  bool in_mpi = false;
  for (const LocalFunction& frame : frames) {
    // Ranks that hang in one MPI call then share a stack, wherever each was polling.
    if (in_mpi && !frame.has_sleds) continue;
    in_mpi = frame.is_mpi();
    shown.push_back(frame.id);
  }
  return shown;
}

class Stacks final : public Aggregate {
 public:
  using Aggregate::Aggregate;

  void AddProcess(const MappedProcess& mapped) override {
    Process& process = profile_.processes.back();
    if (process.complete()) return;
    std::vector<format::FunctionKey> aborts;
    for (const auto& [record, name] : mapped.file.symbols) {
      if (mapped.functions[record.function].is_mpi() && MpiNameInC(name) == "MPI_Abort")
        aborts.push_back(record.function);
    }
    for (const format::Thread& thread : mapped.file.threads) {
      if (thread.record.running == 0) continue;
      std::vector<LocalFunction> frames;
      if (thread.stack.empty()) frames = PathToAbort(thread, mapped.functions, aborts);
      for (const format::StackFrameRecord& frame : thread.stack)
        frames.push_back(mapped.functions[frame.function]);
      if (frames.empty() && process.ending == format::Ending::kExit) continue;
      const std::optional<ThreadRole> helper = AsHelper(mapped.file, thread);
      process.stacks.push_back({thread.record.tid, ShownFrames(frames), helper ? helper->Name(0) : ""});
    }
  }
};

}  // namespace

std::unique_ptr<Aggregate> MakeStacks(Totals& totals) { return std::make_unique<Stacks>(totals); }

}  // namespace flip::analysis
