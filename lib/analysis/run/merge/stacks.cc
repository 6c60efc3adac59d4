#include "analysis/run/merge/stacks.h"

#include <algorithm>
#include <span>
#include <vector>

namespace flip::analysis {
namespace {

std::vector<LocalFunction> FramesOf(const format::Thread& thread, LocalFunctions& functions) {
  std::vector<LocalFunction> frames;
  frames.reserve(thread.stack.size());
  for (const format::StackFrameRecord& frame : thread.stack) frames.push_back(functions[frame.function]);
  if (!frames.empty()) return frames;

  const auto abort = std::ranges::find_if(
      thread.nodes, [&](const format::NodeRecord& node) { return functions[node.function].is_mpi_abort; });
  if (abort == thread.nodes.end()) return frames;
  for (size_t at = abort - thread.nodes.begin(); at != 0; at = thread.nodes[at].parent) {
    frames.push_back(functions[thread.nodes[at].function]);
  }
  std::ranges::reverse(frames);
  return frames;
}

}  // namespace

Stack StackOf(const format::Thread& thread, LocalFunctions& functions) {
  const std::vector<LocalFunction> all_frames = FramesOf(thread, functions);
  std::span frames = all_frames;
  while (frames.size() > 1 && frames[0].IsStartup(frames[1].is_libc_start)) frames = frames.subspan(1);
  Stack stack{.tid = thread.record.tid, .frames = {}};
  bool in_mpi = false;
  for (const LocalFunction& frame : frames) {
    // Ranks that hang in one MPI call then share a stack, wherever each was polling.
    if (in_mpi && !frame.has_sleds) continue;
    in_mpi = frame.is_mpi();
    stack.frames.push_back(frame.id);
  }
  return stack;
}

}  // namespace flip::analysis
