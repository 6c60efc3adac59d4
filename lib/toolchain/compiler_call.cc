#include "toolchain/compiler_call.h"

#include <filesystem>
#include <fstream>
#include <iomanip>
#include <optional>
#include <sstream>
#include <string_view>

#include "base/mapped_file.h"
#include "base/text.h"

namespace flip::toolchain {
namespace {

namespace fs = std::filesystem;

bool IsWrapper(const std::string& program) {
  return IsOneOf(fs::path(program).filename().string(), {"ccache", "sccache", "distcc", "icecc"});
}

bool IsArchiver(std::string_view program) {
  const std::string_view without_version = program.substr(0, program.find_last_not_of("-.0123456789") + 1);
  return without_version.ends_with("-ar") || without_version.ends_with("-ranlib");
}

bool StopsBeforeLinking(std::string_view word) {
  return IsOneOf(word, {"-c", "-S", "-E", "-M", "-MM", "-r", "-fsyntax-only", "--precompile", "--analyze",
                        "-emit-ast", "--emit-static-lib", "--compile", "--assemble", "--preprocess"});
}

// Options whose value, in the next word, could be taken for an input or for another option.
bool TakesValue(std::string_view word) {
  return IsOneOf(word, {"-o",          "-x",          "-include",
                        "-imacros",    "-target",     "-Xclang",
                        "-Xlinker",    "-Xassembler", "-Xpreprocessor",
                        "-mllvm",      "-MF",         "-MT",
                        "-MQ",         "-I",          "-L",
                        "-D",          "-U",          "-B",
                        "-isystem",    "--sysroot",   "-J",
                        "-module-dir", "-Xflang",     "--output"});
}

bool IsHeader(const std::string& input, std::string_view language) {
  if (language != "none") return language.ends_with("-header");
  return IsOneOf(fs::path(input).extension().string(), {".h", ".hh", ".hpp", ".hxx", ".H"});
}

Words ExpandResponseFiles(const Words& arguments) {
  Words words;
  for (const std::string& argument : arguments) {
    // Reading a pipe would take its words away from the compiler.
    if (!argument.starts_with('@') || !IsRegularFile(argument.substr(1))) {
      words.push_back(argument);
      continue;
    }
    std::ifstream file(argument.substr(1));
    for (std::string word; file >> std::quoted(word);) words.push_back(word);
  }
  return words;
}

BuildStep StepOf(const Words& words) {
  bool has_input = false;
  bool shared = false;
  std::string_view language = "none";
  for (size_t index = 0; index < words.size(); ++index) {
    const std::string& word = words[index];
    if (StopsBeforeLinking(word)) return BuildStep::kCompile;
    if (TakesValue(word) && index + 1 < words.size()) {
      ++index;
      if (word == "-x") language = words[index];
    } else if (word.starts_with("-x")) {
      language = std::string_view(word).substr(2);
    } else if (IsOneOf(word, {"-shared", "--shared"})) {
      shared = true;
    } else if (word.starts_with("-l") || word.starts_with("-Wl,")) {
      has_input = true;
    } else if (word == "-" || !word.starts_with('-')) {
      if (IsHeader(word, language)) return BuildStep::kCompile;  // A precompiled header needs no -c.
      has_input = true;
    }
  }
  if (!has_input) return BuildStep::kQuery;
  return shared ? BuildStep::kSharedLibrary : BuildStep::kExecutable;
}

// The linker's own option wins over the driver's.
std::string OutputOfLink(const Words& words) {
  std::optional<std::string> output;
  Words linker_words;
  for (size_t index = 0; index < words.size(); ++index) {
    const std::string& word = words[index];
    if (TakesValue(word) && index + 1 < words.size()) {
      ++index;
      if (IsOneOf(word, {"-o", "--output"})) output = words[index];
      if (word == "-Xlinker") linker_words.push_back(words[index]);
    } else if (word.starts_with("-Wl,")) {
      std::istringstream list(word.substr(4));
      for (std::string part; std::getline(list, part, ',');) linker_words.push_back(part);
    } else if (word.starts_with("--output=")) {
      output = word.substr(word.find('=') + 1);
    } else if (word.starts_with("-o")) {
      output = word.substr(2);
    }
  }
  for (size_t index = 1; index < linker_words.size(); ++index) {
    if (linker_words[index - 1] == "-o") output = linker_words[index];
  }
  return output.value_or("a.out");
}

void NoteGold(const Words& words, CompilerCall& call) {
  bool gold = false;
  bool collects = false;
  bool splits = false;
  for (const std::string& word : words) {
    if (word.starts_with("-fuse-ld=") || word.starts_with("--ld-path=")) gold = word.ends_with("gold");
    collects = collects || HasPart(word, "-gc-sections");
    if (IsOneOf(word, {"-fsplit-stack", "-fno-split-stack"})) splits = word == "-fsplit-stack";
  }
  call.gold_collects_sections = gold && collects;
  call.gold_splits_stacks = gold && splits;
}

void NoteXrayFlag(const std::string& word, CompilerCall& call) {
  if (word.starts_with("-fxray-instruction-threshold")) {
    call.threshold_flag = word;
  } else if (word == "-fno-xray-instrument") {
    call.declines_sleds = true;
  } else if (word.starts_with("-fxray-") || word.starts_with("-fno-xray-")) {
    call.uses_xray_flags = true;
    if (word == "-fxray-instrument") call.declines_sleds = false;
  }
}

bool AsksForDeviceCode(std::string_view word, std::string_view previous) {
  if (previous == "-x") return word.starts_with("cuda") || word.starts_with("hip");
  return StartsWithAny(
             word, {"-xcuda", "-xhip", "-fopenmp-targets=", "--offload-", "--cuda-gpu-arch=", "-fsycl"}) ||
         EndsWithAny(word, {".cu", ".hip"});
}

bool CompilesPreprocessed(std::string_view word, std::string_view previous) {
  return HasPart(word, "-save-temps") ||
         (previous != "-o" && (word.ends_with(".i") || word.ends_with(".ii")));
}

bool ChoosesCompiler(std::string_view word) {
  return StartsWithAny(word, {"-cc=", "-cxx=", "-CC=", "-fc=", "-f77=", "-f90=", "-config="});
}

}  // namespace

CompilerCall ParseCompilerCall(const Words& command) {
  auto last = command.begin();
  while (IsWrapper(*last) && last + 1 != command.end() && !last[1].starts_with('-')) ++last;
  CompilerCall call;
  call.compiler = {command.begin(), last + 1};
  call.arguments = {last + 1, command.end()};
  const Words words = ExpandResponseFiles(call.arguments);
  call.step = IsArchiver(*last) ? BuildStep::kQuery : StepOf(words);
  call.output = OutputOfLink(words);
  NoteGold(words, call);
  std::string_view previous;
  for (const std::string& word : words) {
    call.links_statically = call.links_statically || IsOneOf(word, {"-static", "--static", "-static-pie"});
    call.lacks_start_files = call.lacks_start_files || IsOneOf(word, {"-nostartfiles", "-nostdlib"});
    call.changes_target = call.changes_target || word.starts_with("--target") ||
                          IsOneOf(word, {"-target", "-m16", "-m32", "-mx32"});
    call.folds_functions = call.folds_functions || HasPart(word, "--icf");
    if (word.starts_with("-fpatchable-function-entry=")) call.pads_entries = !HasPart(word, "=0");
    if (word.starts_with("-mharden-sls="))
      call.hardens_returns = word.ends_with("=all") || word.ends_with("=return");
    if (IsOneOf(word, {"-flto", "-fno-lto"}) || word.starts_with("-flto="))
      call.optimises_at_link = word != "-fno-lto";
    if (word.starts_with("--target=")) call.is_for_other_processor = !word.starts_with("--target=x86_64");
    if (ChoosesCompiler(word)) call.wrapper_choices.push_back(word);
    NoteXrayFlag(word, call);
    call.offloads = call.offloads || AsksForDeviceCode(word, previous);
    call.compiles_preprocessed = call.compiles_preprocessed || CompilesPreprocessed(word, previous);
    previous = word;
  }
  return call;
}

}  // namespace flip::toolchain
