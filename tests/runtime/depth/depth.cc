// An example of a service: a table of how deep in the stack each function's timed calls were.
#include "format/table.h"
#include "runtime/record/threads/observer.h"

namespace flip::runtime {

extern Service depth_service;

namespace {

struct Depth {
  uint64_t hash;  // The function's id.
  Depth* next;
  uint64_t entries;
  uint64_t deepest;
};

Table<Depth>& DepthsOf(const ThreadState& thread) { return thread.slot<Table<Depth>>(depth_service); }

void NoteCall(ThreadState& thread, const CallEvent& event) {
  if (event.kind != CallEvent::Kind::kEnter || event.function < kFirstSledFunction) return;
  Depth* depth = DepthsOf(thread).Find(event.function);
  if (depth == nullptr) depth = DepthsOf(thread).Add({event.function, nullptr, 0, 0});
  if (depth == nullptr) return;
  ++depth->entries;
  depth->deepest = std::max<uint64_t>(depth->deepest, thread.observed.mirror.calls().size());
}

void AddTable(format::RecordSink& sink) {
  static constexpr std::array<format::Column, 2> kColumns = {
      {{"entries", format::Unit::kCount, format::Merge::kSum},
       {"deepest", format::Unit::kCount, format::Merge::kMax}}};
  format::TableWriter table(sink, "depth", "Depth of timed calls", format::kByFunction, kColumns);
  for (const ThreadState* thread = FirstThread(); thread != nullptr; thread = thread->next) {
    for (uint32_t i = 0; i < DepthsOf(*thread).size(); ++i) {
      const Depth& depth = DepthsOf(*thread)[i];
      table.AddRow({.function = Functions()[depth.hash].key}, {depth.entries, depth.deepest});
    }
  }
}

void Prepare(const Settings& /*settings*/, bool /*before_main*/) { ListenToCalls(depth_service); }

}  // namespace

constinit Service depth_service = {
    .slot_bytes = sizeof(Table<Depth>), .prepare = Prepare, .on_call = NoteCall, .add_records = AddTable};

}  // namespace flip::runtime
