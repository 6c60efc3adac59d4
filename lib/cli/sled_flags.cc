#include "cli/sled_flags.h"

#include "base/error.h"
#include "base/settings.h"
#include "cli/installation.h"

namespace flip::cli {
namespace {

#ifdef __x86_64__
constexpr bool kHasNativeEngine = true;
#else
constexpr bool kHasNativeEngine = false;
#endif

void Append(Words& words, const Words& more) { words.insert(words.end(), more.begin(), more.end()); }

// Unlike a plain word, this is immune to the user's -x; unlike -Wl, to commas in a path.
void PassToLinker(Words& words, const Words& linker_words) {
  for (const std::string& word : linker_words) Append(words, {"-Xlinker", word});
}

Words InstrumentationFlags(const CompilerCall& call, bool compiler_rt) {
  // The driver ignores the user's -fxray flags unless it sees -fxray-instrument itself.
  if (!compiler_rt && !call.uses_xray_flags && !call.sets_threshold) {
    // Going past the driver keeps compiler-rt's XRay runtime out of the link.
    return {"-Xclang", "-fxray-instrument", "-Xclang", "-fxray-instruction-threshold=1"};
  }
  Words flags = {"-fxray-instrument"};
  if (!call.uses_xray_flags) flags.emplace_back("-fxray-modes=none");
  if (!call.sets_threshold) flags.emplace_back("-fxray-instruction-threshold=1");
  return flags;
}

void AddCompilerRt(const CompilerCall& call, SledFlags& flags) {
  PassToLinker(flags.before, {InstalledFile("flip/xray_link.o")});
  if (call.compiler.empty() || !AcceptsXrayShared(call.compiler)) return;
  if (call.step == BuildStep::kSharedLibrary) {
    Append(flags.before, {"-fxray-shared", "-fPIC"});
  } else {
    // Such libraries register with the executable's XRay runtime. Only a list takes wildcards in every
    // linker.
    PassToLinker(flags.before, {"--dynamic-list=" + InstalledFile("flip/xray_exports.list").string()});
  }
}

void AddRuntime(const CompilerCall& call, SledFlags& flags) {
  if (call.links_statically)
    throw Error("libflip.so cannot be part of a static program; link without -static");
  const std::filesystem::path library = InstalledFile("libflip.so");
  // First among the libraries, since it wraps functions of libc; last in the search path, to hide no library.
  PassToLinker(flags.before, {"--push-state", "--no-as-needed", library, "--pop-state"});
  PassToLinker(flags.after, {"-rpath", library.parent_path()});
}

void SilenceIfUnused(Words& flags) {
  if (flags.empty()) return;
  flags.insert(flags.begin(), "--start-no-unused-arguments");
  flags.emplace_back("--end-no-unused-arguments");
}

}  // namespace

SledFlags SledFlagsFor(const CompilerCall& call, const BuildOptions& options) {
  const EngineChoice engine = ParseEngine(options.engine, "--engine");
  const bool compiler_rt =
      engine == EngineChoice::kCompilerRt || (engine == EngineChoice::kAuto && !kHasNativeEngine);
  SledFlags flags;
  if (call.step == BuildStep::kQuery) return flags;
  if (!call.declines_sleds) flags.before = InstrumentationFlags(call, compiler_rt);
  if (call.step != BuildStep::kCompile) {
    flags.before.emplace_back("-Wl,--build-id");
    // Nothing refers to the sled map, and gold does not keep a section for the sake of the code it describes.
    if (call.gold_collects_sections) flags.after.emplace_back("-Wl,--no-gc-sections");
    if (compiler_rt) AddCompilerRt(call, flags);
  }
  if (call.step == BuildStep::kExecutable && (compiler_rt || options.link_runtime)) AddRuntime(call, flags);
  SilenceIfUnused(flags.before);
  SilenceIfUnused(flags.after);
  return flags;
}

}  // namespace flip::cli
