// What libflip.so and a library of MPI wrappers know of each other. It does not depend on MPI.
//
//   C:        program -> wrapper -> hook -> MPI
//   Fortran:  program -> wrapper -> MPI's own Fortran layer -> hook -> MPI
//
// A wrapper has sleds, and so counts and times the call. A hook books its bytes. libflip.so wires them up.
#pragma once

#include <atomic>
#include <span>

#include "format/record_sink.h"
#include "runtime/services/mpi/wrappers/tracer.h"

namespace flip::mpi {

enum Binding { kC, kFortran, kFortran2008, kBindings };

struct Route {
  void* wrapper;
  std::atomic<void*> target;  // What the wrapper calls.
};

struct Function {
  const char* name;
  const char* lower_case_name;  // Functions are sorted by it.
  void* hook;                   // Calls the PMPI function. Null if there is nothing to book.
  bool hook_only_traces;
  Route* routes;  // By Binding.
};

// What the sum with this number has gained since the latest reset.
using SinceReset = uint64_t (*)(uint64_t index, uint64_t whole);

struct Wrappers {
  std::span<const Function> functions;
  void (*add_records)(format::RecordSink& sink, int pid, SinceReset since_reset);  // On the snapshot thread.
};

}  // namespace flip::mpi

// `tracer` is null without a trace.
extern "C" [[gnu::visibility("default")]] void flip_mpi_wrappers(flip::mpi::Wrappers& wrappers,
                                                                 flip::mpi::Tracer* tracer);
