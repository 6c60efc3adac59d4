// Flang has no -fxray-instrument. This pass plug-in sets the attribute that makes LLVM emit sleds.

#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>
#include <llvm/Transforms/IPO/ForceFunctionAttrs.h>

namespace {

// NOLINTBEGIN(readability-identifier-naming): LLVM looks for these names.
struct AskForSleds : llvm::PassInfoMixin<AskForSleds> {
  static llvm::PreservedAnalyses run(llvm::Module& module, llvm::ModuleAnalysisManager& /*analyses*/) {
    for (llvm::Function& function : module) {
      // `flip cc --profile` marks the functions that are to have none.
      if (function.isDeclaration() || function.hasFnAttribute(llvm::Attribute::SkipProfile)) continue;
      function.addFnAttr("function-instrument", "xray-always");
    }
    return llvm::PreservedAnalyses::all();
  }

  static bool isRequired() { return true; }
};

void AddPass(llvm::PassBuilder& builder) {
  // Last, so that it changes no optimisation and finds the functions that those have made.
  builder.registerOptimizerLastEPCallback(
      [](llvm::ModulePassManager& passes, llvm::OptimizationLevel, llvm::ThinOrFullLTOPhase) {
        passes.addPass(llvm::ForceFunctionAttrsPass());  // At -O0 it has not run.
        passes.addPass(AskForSleds());
      });
}

}  // namespace

extern "C" [[gnu::visibility("default")]] llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "flip", "1", AddPass};
}
// NOLINTEND(readability-identifier-naming)
