#pragma once

#include <cstdint>
#include <span>

#include "format/address_records.h"
#include "format/record_sink.h"
#include "runtime/record/call_tree.h"
#include "runtime/record/table.h"
#include "runtime/record/tallies.h"
#include "runtime/record/unwinder.h"

namespace flip::runtime {

// Tallies samples by their instruction and the call sites of its callers, so that time can go to lines.
//
// One thread at a time adds, and the snapshot thread writes meanwhile. Neither uses a lock, the heap or libc.
class AddressRecorder {
 public:
  // Past so many call sites, or addresses with callers, new samples keep only their own address. The size of
  // the program's code bounds those.
  static constexpr uint32_t kMaxWithCallers = 1U << 16;

  struct Sample {
    std::span<const StackFrame> frames;  // Innermost first.
    NodeIndex node = CallTree::kRoot;
    uint64_t weight_ns = 0;
    bool blocked = false;
  };

  void Add(const Sample& sample);
  // Keeps only the addresses.
  void ForgetFigures();

  // The file holds the first `nodes` nodes of the thread's tree. Returns the number of call sites.
  uint32_t Write(uint32_t nodes, format::RecordSink& sink);

  // For an owner that keeps its own tallies: a sample's record without its node and figures, and the call
  // sites that such records refer to, numbered after the `earlier` ones of the thread.
  format::AddressRecord Locate(std::span<const StackFrame> frames);
  uint32_t WriteCallSites(uint32_t earlier, format::RecordSink& sink) const;

 private:
  // A hash stands for the whole chain of calls, so a known sample takes one look-up at any depth. With 64
  // bits, two chains of a full table are mistaken for each other once in billions of runs.
  struct CallSite {
    uint64_t hash;
    CallSite* next;
    format::CodeKey code;
    uint32_t number;
    uint32_t caller;
  };

  struct Address {
    uint64_t hash;
    Address* next;
    format::AddressRecord record;
  };

  class Chain;

  Address* FindOrAdd(const Chain& chain, format::AddressRecord record);
  const CallSite* FindOrAddCallers(const Chain& chain);

  Table<CallSite> call_sites_;
  Table<Address> addresses_;
  Tallies tallies_;
};

}  // namespace flip::runtime
