// What a compiler's command line asks for.
#pragma once

#include "base/programs/process.h"

namespace flip::toolchain {

enum class BuildStep {
  kQuery,    // Nothing to compile or link, as in `clang -v`.
  kCompile,  // Anything short of a final link.
  kExecutable,
  kSharedLibrary,
};

struct CompilerCall {
  Words compiler;  // With any wrapper in front, as in `ccache clang`.
  Words arguments;
  Words wrapper_choices;  // The arguments that choose an MPI wrapper's compiler, such as -cc=clang.
  std::string output;     // Of a link.
  BuildStep step = BuildStep::kQuery;
  bool links_statically = false;
  bool lacks_start_files = false;
  bool changes_target = false;          // --target, -m32
  bool is_for_other_processor = false;  // Than x86-64.
  bool gold_collects_sections = false;
  bool gold_splits_stacks = false;
  bool optimises_at_link = false;      // -flto
  bool hardens_returns = false;        // -mharden-sls
  bool folds_functions = false;        // The linker's --icf.
  bool pads_entries = false;           // -fpatchable-function-entry
  bool declines_sleds = false;         // -fno-xray-instrument
  bool offloads = false;               // Clang also compiles for a device: CUDA, HIP, OpenMP or SYCL.
  bool compiles_preprocessed = false;  // An input that is, or -save-temps.
  std::string threshold_flag;          // The user's -fxray-instruction-threshold.
  bool uses_xray_flags = false;        // Any other -fxray flag.
};

// `command` is not empty. Response files are read too.
CompilerCall ParseCompilerCall(const Words& command);

}  // namespace flip::toolchain
