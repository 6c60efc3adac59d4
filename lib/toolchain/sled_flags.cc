#include "toolchain/sled_flags.h"

#include <algorithm>

#include "base/error.h"
#include "base/programs/process.h"
#include "base/programs/warning.h"
#include "base/settings.h"
#include "base/text.h"
#include "toolchain/libtool.h"
#include "toolchain/link.h"
#include "toolchain/nvcc.h"

namespace flip::toolchain {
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

Words ClangFlags(const CompilerCall& call, bool compiler_rt) {
  // LLVM would put that padding in place of each entry sled, and only its driver, which these flags bypass,
  // refuses that.
  if (call.pads_entries)
    throw Error("Clang cannot add sleds under -fpatchable-function-entry; build without it");
  if (call.hardens_returns && kHasNativeEngine && !call.is_for_other_processor) {
    throw Error(
        "under -mharden-sls=all or =return, Clang puts a trap behind the sled of a conditional tail call, "
        "which ends the program; build with -mharden-sls=indirect-jmp, or with GCC");
  }
  // Going past the driver keeps compiler-rt's XRay runtime out of the link. Custom events would need it.
  const bool sets_threshold = !call.threshold_flag.empty();
  const Words direct = {"-fxray-instrument",
                        sets_threshold ? call.threshold_flag : "-fxray-instruction-threshold=1",
                        "-fxray-instrumentation-bundle=function"};
  if (call.offloads && (!compiler_rt || call.step == BuildStep::kCompile)) {
    // -Xclang would reach the device's compiler too, and -Xarch_host refuses it. -Wp leads to the same place.
    if (call.compiles_preprocessed)
      Warn(
          "Clang makes no sleds in a preprocessed file with device code, as under -save-temps; compile the "
          "source in one step");
    return {"-Xarch_host", "-Wp," + Join(direct, ",")};
  }
  // The driver ignores the user's -fxray flags unless it sees -fxray-instrument itself.
  if (!compiler_rt && !call.uses_xray_flags && !sets_threshold)
    return {"-Xclang", direct[0], "-Xclang", direct[1], "-Xclang", direct[2]};
  Words flags = {"-fxray-instrument"};
  if (!call.uses_xray_flags) flags.emplace_back("-fxray-modes=none");
  if (!sets_threshold) flags.emplace_back("-fxray-instruction-threshold=1");
  return flags;
}

Words FlangFlags(const CompilerCall& call) {
  const std::string version = MajorVersionOf(call);
  const std::filesystem::path plugin = InstalledFile("flip") / ("flang-" + version + ".so");
  if (!std::filesystem::exists(plugin)) {
    throw Error(
        "Flang " + version + " needs the plug-in " + plugin.string() +
        ", which is missing; install Flang 22 or later with its LLVM's headers (llvm-22-dev on Debian), "
        "and build FLIP with -DFLIP_FLANG=PATH_TO_FLANG");
  }
  return {"-fpass-plugin=" + plugin.string()};
}

// A link needs them too, since with -flto it compiles.
Words GccFlags(const CompilerCall& call) {
  // Asking the compiler would slow every call, and GCC for another processor has its triple in its name.
  const std::string name = std::filesystem::canonical(RequireProgram(call.compiler.back())).filename();
  const bool has_triple = HasPart(name, "-linux-") || HasPart(name, "-elf-");
  if (has_triple && !name.starts_with("x86_64")) {
    throw Error(name + " does not compile for x86-64, which sleds from GCC need; build with Clang");
  }
  if (call.gold_splits_stacks)
    throw Error(
        "under -fsplit-stack, gold refuses a function that starts with a sled; link with -fuse-ld=bfd");
  const std::filesystem::path directory = InstalledFile("flip/gcc/flip-add-sleds").parent_path();
  return {"-B" + directory.string() + "/", "-specs=" + InstalledFile("flip/gcc/sleds.specs").string()};
}

Words InstrumentationFlags(const CompilerCall& call, CompilerFamily family, bool compiler_rt) {
  if (family == CompilerFamily::kClang) return call.declines_sleds ? Words{} : ClangFlags(call, compiler_rt);
  if (compiler_rt) {
    throw Error(
        call.compiler.back() +
        " is not Clang, which the compiler-rt engine needs; use Clang, or on x86-64 the native engine");
  }
  return family == CompilerFamily::kGcc ? GccFlags(call) : FlangFlags(call);
}

// For <flip/flip.h>. Searched last, so that it hides no header of the user's.
Words IncludeFlags() {
  const std::filesystem::path headers = InstalledFile("flip").parent_path().parent_path() / "include";
  return std::filesystem::exists(headers / "flip") ? Words{"-idirafter", headers} : Words{};
}

// Every call in the source stays one call of the function that it names.
Words SurveyFlags(const CompilerCall& call, CompilerFamily family) {
  // Only at -O0 does LLVM keep the calls of a function that it finds to have no effect.
  if (family == CompilerFamily::kClang && call.offloads) return {"-Xarch_host", "-O0", "-U_FORTIFY_SOURCE"};
  if (family != CompilerFamily::kGcc) return {"-O0", "-U_FORTIFY_SOURCE"};
  return {"-fno-inline",
          "-fno-partial-inlining",
          "-fno-ipa-cp",
          "-fno-ipa-sra",
          "-fno-ipa-icf",
          "-fno-ipa-pure-const",
          "-fno-ipa-modref",
          "-fno-optimize-sibling-calls",
          "-fno-lto",
          "-fno-var-tracking",
          "-specs=" + InstalledFile("flip/gcc/survey.specs").string()};
}

void AddCompilerRt(const CompilerCall& call, SledFlags& flags) {
  PassToLinker(flags.before, {InstalledFile("flip/xray_link.o")});
  if (call.compiler.empty() || !AcceptsXrayShared(call)) return;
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

// The call of the compiler that makes the host's code, which a driver may stand in front of.
struct HostCompiler {
  CompilerCall call;
  CompilerFamily family = CompilerFamily::kClang;
  bool behind_nvcc = false;
};

HostCompiler HostCompilerOf(const CompilerCall& call) {
  if (call.step == BuildStep::kQuery || call.compiler.empty()) return {call};
  HostCompiler host = {call, FamilyOf(call)};
  if (host.family == CompilerFamily::kNvcc) {
    host = {.call = HostCallOf(call), .behind_nvcc = true};
    host.family = FamilyOf(host.call);
  } else if (host.family == CompilerFamily::kHipcc) {
    host.family = CompilerFamily::kClang;
    host.call.offloads = true;  // Whatever the source is called.
  }
  return host;
}

SledFlags FlagsOfHost(const HostCompiler& host, const BuildOptions& options) {
  const auto& [call, family, behind_nvcc] = host;
  const EngineChoice engine = ParseEngine(options.engine, "--engine");
  const bool compiler_rt =
      engine == EngineChoice::kCompilerRt || (engine == EngineChoice::kAuto && !kHasNativeEngine);
  SledFlags flags;
  if (call.step == BuildStep::kQuery) return flags;
  flags.before = InstrumentationFlags(call, family, compiler_rt);
  if (family != CompilerFamily::kFlang) Append(flags.before, IncludeFlags());
  if (options.profile) Append(flags.before, options.profile_flags(*options.profile, family));
  if (options.survey) flags.after = SurveyFlags(call, family);
  if (family == CompilerFamily::kGcc && call.optimises_at_link && LibtoolLinksWithoutFlip()) {
    Warn(
        "libtool is going to link without flip cc, and under -flto only the link makes sleds; so this file "
        "is compiled with -fno-lto. To keep LTO, give flip cc to configure, as in CC=flip-gcc");
    flags.after.emplace_back("-fno-lto");
  }
  if (call.step != BuildStep::kCompile) {
    flags.before.emplace_back("-Wl,--build-id");
    // Nothing refers to the sled map, and gold does not keep a section for the sake of the code it describes.
    if (call.gold_collects_sections) flags.after.emplace_back("-Wl,--no-gc-sections");
    if (options.survey && call.folds_functions) flags.after.emplace_back("-Wl,--icf=none");
    if (compiler_rt) AddCompilerRt(call, flags);
    if (call.step == BuildStep::kSharedLibrary && call.lacks_start_files && !call.changes_target)
      PassToLinker(flags.after, {InstalledFile("flip/plugin_start.o")});
  }
  if (call.step == BuildStep::kExecutable && (compiler_rt || options.link_runtime)) AddRuntime(call, flags);
  if (family == CompilerFamily::kClang) {
    SilenceIfUnused(flags.before);
    SilenceIfUnused(flags.after);
  }
  return behind_nvcc ? SledFlags{PassThroughNvcc(flags.before), PassThroughNvcc(flags.after)} : flags;
}

}  // namespace

SledFlags SledFlagsFor(const CompilerCall& call, const BuildOptions& options) {
  HostCompiler host = HostCompilerOf(call);
  host.call.step = call.step;
  return FlagsOfHost(host, options);
}

void CompileWithSleds(const Words& user_command, const BuildOptions& options) {
  const CompilerCall call = ParseCompilerCall(user_command);
  const HostCompiler host = HostCompilerOf(call);
  const SledFlags flags = FlagsOfHost(host, options);
  const auto end_of_options = std::ranges::find(call.arguments, "--");
  Words command = call.compiler;
  Append(command, flags.before);
  command.insert(command.end(), call.arguments.begin(), end_of_options);
  Append(command, flags.after);
  command.insert(command.end(), end_of_options, call.arguments.end());
  // nvcc puts its own -O behind all that it passes on. It applies to the host alone.
  if (host.behind_nvcc && options.survey && host.family == CompilerFamily::kClang)
    std::erase_if(command, [](const std::string& word) { return IsOneOf(word, {"-O1", "-O2", "-O3"}); });
  if (host.call.step == BuildStep::kQuery || host.call.step == BuildStep::kCompile) Exec(command);
  Link(command, host.call);
}

}  // namespace flip::toolchain
