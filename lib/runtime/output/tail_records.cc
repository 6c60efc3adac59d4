#include "runtime/output/tail_records.h"

#include "format/tail_records.h"
#include "runtime/modules/branches.h"

namespace flip::runtime {

void AddTailNodes(const Recorder& recorder, uint32_t nodes, uint32_t timings, format::RecordSink& sink) {
  for (uint32_t i = 0; i < nodes; ++i) {
    const Node& node = recorder.tree()[i];
    if (node.may_lack_tail_callers) sink.Add(format::TailNodeRecord{i, 1, 0, node.has_assumed_callers, 0});
  }
  for (uint32_t i = 0; i < timings; ++i) {
    const Timing& timing = recorder.timings()[i];
    if (timing.unfollowed_tail_calls > 0) sink.Add(format::TailNodeRecord{timing.first_node, 0, 1, 0, 0});
  }
}

void AddTailJumps(const Mentions& mentions, bool are_followed, format::RecordSink& sink) {
  for (uint32_t i = 0; i < mentions.size(); ++i) {
    const FunctionKey function = mentions[i];
    const FunctionId id = FunctionStartingAt(function);
    if (id == kNoFunction) continue;
    const Module& module = *Modules()[format::ModuleOf(function)];
    for (const Sled& sled : SledsOfFunction(id)) {
      if (sled.kind != SledKind::kTailExit) continue;
      const Jump jump = JumpAfter(module, sled);
      const FunctionKey target = TargetOf(module, jump);
      if (target != kComputedTarget && !mentions.Contains(target)) continue;
      sink.Add(
          format::TailJumpRecord{function, target, are_followed && jump.kind != Jump::Kind::kConditional, 0});
    }
  }
}

}  // namespace flip::runtime
