#include "runtime/record/label_recorder.h"

#include <algorithm>

namespace flip::runtime {

bool LabelRecorder::BeginLabel(FunctionId label, const Registers& caller, uint64_t now) {
  calls_.ChargeTime(now);
  calls_.Discount(calls_.hot_.event_cycles + extra_event_cycles_);
  CloseCallsOver(caller.sp);
  ++unpaid_;
  const EntryRegisters entry{.registers = caller, .in_caller = true};
  const auto [timing, took_search] = calls_.CountCall(label, &entry);
  calls_.NoteNewFrame();
  if (timing != nullptr) calls_.PushLabel(*timing, caller.sp);
  return took_search;
}

void LabelRecorder::EndLabel(FunctionId label, uintptr_t sp, uint64_t now) {
  calls_.ChargeTime(now);
  calls_.Discount(calls_.hot_.event_cycles + extra_event_cycles_);
  CloseCallsOver(sp);
  calls_.RemoveLabel(label);
}

void LabelRecorder::EndRegion(const OpenRegion& region, const Registers& caller, uint64_t now) {
  // The end is a tail call, so the region did not really outlive the function that made it.
  if (const Recorder::Frame* frame = calls_.FindLabel(region.label);
      frame != nullptr && region.outlived_until == caller.pc) {
    calls_.ChargeTime(now);
    Recorder::MoveCall(*frame->timing, *region.outlived_timing);
  }
  EndLabel(region.label, caller.sp, now);
}

void LabelRecorder::OpenTeam(const Registers& opener, uint64_t now) {
  calls_.ChargeTime(now);
  CloseCallsOver(opener.sp);
  PushTeam(calls_.FindNode(opener, kTeam));
}

void LabelRecorder::CloseTeam(uintptr_t sp, uint64_t now) { EndLabel(kTeam, sp, now); }

void LabelRecorder::JoinTeam(uint64_t now) {
  calls_.ChargeTime(now);
  const Stack openers = LogicalStack(calls_, calls_.unwinder(),
                                     {.frames = {}, .end = Stack::End::kFirstFrame}, StackUse::kCallers);
  calls_.CloseFramesMissingFrom({.frames = {}, .end = Stack::End::kFirstFrame});
  PushTeam(calls_.NodeOf(openers, CallTree::kRoot));
  calls_.annotations().team_is_timed = true;
}

void LabelRecorder::LeaveFinishedTeam(uint64_t now) {
  if (EndOfTeam(now)) LeaveTeam(now);
}

void LabelRecorder::LeaveTeam(uint64_t now) {
  if (!calls_.annotations().team_is_timed) return;
  calls_.changes_.team_end_cycle = EndOfTeam(now).value_or(now);
  calls_.ChargeTime(calls_.changes_.team_end_cycle);
  calls_.annotations().team_is_timed = false;
  calls_.RemoveLabel(kEndOfRegionLabel);
  calls_.RemoveLabel(kTeam);
}

// A worker that has slept through several regions no longer finds when its own ended.
std::optional<uint64_t> LabelRecorder::EndOfTeam(uint64_t now) const {
  const Ticket team = calls_.annotations().team;
  if (!calls_.annotations().team_is_timed || !team || team.running()) return std::nullopt;
  const uint64_t end = team.fork().ended_serial == team.serial() ? team.fork().end_cycle.load() : 0;
  return std::min(std::max(end, calls_.hot_.last_cycle), now);
}

void LabelRecorder::BeginIdling(uint64_t now) {
  calls_.ChargeTime(now);
  Timing* idle = calls_.TimingUnder(CallTree::kRoot, kIdleLabel);
  if (idle == nullptr || !calls_.ReserveFrames(1)) return;
  ++idle->calls;
  calls_.annotations().idle = idle;
  calls_.NoteNewFrame();
  calls_.PushLabel(*idle, calls_.stack().end);
}

LabelRecorder::OpenTime LabelRecorder::open_time(uint64_t now) const {
  const Timing* idle = calls_.annotations().idle;
  const uint64_t end = idle != nullptr ? EndOfTeam(now).value_or(now) : now;
  const Timing& innermost = calls_.current();
  return {.current = innermost.index,
          .current_self_cycles = innermost.self_cycles + std::max<int64_t>(calls_.open_cycles(end), 0),
          .idle = idle != nullptr ? idle->index : 0,
          .idle_cycles = static_cast<int64_t>(now - end)};
}

// `sp` is the stack pointer of code that is running. Labels that it has begun lie one byte below.
void LabelRecorder::CloseCallsOver(uintptr_t sp) {
  calls_.CloseCallsAfter(calls_.InnermostFrameFrom(sp - 1 - Recorder::sled_depth_), sp - sizeof(uintptr_t),
                         false);
}

void LabelRecorder::PushTeam(const Node* node) {
  --calls_.hot_.credit;
  if (node == nullptr || !calls_.ReserveFrames(1)) return;
  Timing* timing = calls_.TimingAt(*node, kTeam);
  calls_.NoteNewFrame();
  // As high as it can be, since the runtime calls the region's code from anywhere.
  if (timing != nullptr) calls_.PushLabel(*timing, calls_.stack().end);
}

}  // namespace flip::runtime
