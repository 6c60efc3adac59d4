#pragma once

#include <array>
#include <cstdint>

#include "format/record_sink.h"
#include "format/state_records.h"
#include "format/tail_records.h"
#include "runtime/record/threads/thread_state.h"
#include "runtime/watch/task_files.h"

namespace flip::runtime {

// Where a thread was found blocked, and on what.
struct Place {
  uint64_t hash;
  Place* next;
  const ThreadState* thread;
  Place* next_of_thread;
  uint32_t timing;
  NodeIndex node;  // In the tree of all places.
  format::Cause cause;
  format::AddressRecord address;  // Its `samples` are the stays.
  double weight_ns;
  double ready_ns;
  double squares;
  NodeIndex libc_entry;  // What was called from there, if a function may have ended in it. Else the root.
};

struct PlacesOfThread {
  Place* first = nullptr;
  AddressRecorder call_sites;
};

// How many of each kind of record a thread has written itself.
struct OwnRecords {
  uint32_t nodes;
  uint32_t timings;
  uint32_t call_sites;
};

// The places of all threads. They have a call tree of their own, since only a thread may change its tree.
// All zeros is the initial state, so that fresh pages need not be touched.
class Places {
 public:
  // Unwinds a blocked thread. It may wake meanwhile, so its stack is read through the kernel, and the result
  // is dropped unless its CPU clock still reads `cpu_ns`. A new place joins `list`. Null if there is none.
  Place* Find(const ThreadState& thread, const KernelCallOf& call, uint64_t cpu_ns, PlacesOfThread& list);

  // Writes a thread's list, with the nodes and call sites that it needs.
  template <typename Mention>
  void Write(const PlacesOfThread& list, OwnRecords own, Mention mention, format::RecordSink& sink);

 private:
  // Where a node lies in the file.
  struct Copy {
    uint64_t hash;
    Copy* next;
    uint64_t serial;  // Of the list for which it was written.
    NodeIndex index;
  };

  const Node* NodeOf(const Stack& path, const CallTree& timed, NodeIndex timing_node, bool is_task);
  const Node* ChildOf(const Node* parent, const StackFrame& frame);
  const Node* CopyOf(const CallTree& other, NodeIndex index);
  static void WritePlace(const Place& place, NodeIndex node, uint32_t earlier_sites,
                         format::RecordSink& sink);

  CallTree tree_;
  Table<Place> places_;
  Table<Copy> copies_;
  uint64_t serial_;
  std::array<const Node*, format::kMaxDepth> way_;
  std::array<StackFrame, format::kMaxDepth - 8> logical_frames_;
  Unwinder unwinder_;
  EpollSets epoll_sets_;
};

template <typename Mention>
void Places::Write(const PlacesOfThread& list, OwnRecords own, Mention mention, format::RecordSink& sink) {
  ++serial_;
  list.call_sites.WriteCallSites(own.call_sites, sink);
  // Returns the node's index in the file.
  const auto write_path = [&](const Node* node) {
    NodeIndex index = CallTree::kRoot;
    size_t steps = 0;
    for (; node->index != CallTree::kRoot; node = &tree_[node->parent]) {
      if (const Copy* copy = copies_.Find(node->index); copy != nullptr && copy->serial == serial_) {
        index = copy->index;
        break;
      }
      way_[steps++] = node;
    }
    while (steps > 0) {
      node = way_[--steps];
      sink.Add(format::NodeRecord{mention(node->function), index, node->context != node->index});
      index = own.nodes++;
      if (node->may_lack_tail_callers) sink.Add(format::TailNodeRecord{index, 1, 0, 0, 0});
      Copy* copy = copies_.Find(node->index);
      if (copy == nullptr) copy = copies_.Add({node->index, nullptr, 0, 0});
      if (copy != nullptr) *copy = {copy->hash, copy->next, serial_, index};
    }
    return index;
  };
  for (const Place* place = list.first; place != nullptr; place = place->next_of_thread) {
    const Node* node = &tree_[place->node];
    const Node* entry = &tree_[place->libc_entry];
    if (place->timing >= own.timings || own.nodes + node->depth + entry->depth > format::kMaxNodes) continue;
    WritePlace(*place, write_path(node), own.call_sites, sink);
    write_path(entry);
  }
}

}  // namespace flip::runtime
