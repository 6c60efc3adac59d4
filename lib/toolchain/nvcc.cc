#include "toolchain/nvcc.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <locale>
#include <optional>
#include <sstream>

#include "base/mapped_file.h"
#include "base/settings.h"
#include "base/text.h"

namespace flip::toolchain {
namespace {

// nvcc's words, one at a time.
class Options {
 public:
  explicit Options(Words words) : words_(std::move(words)) {}

  bool done() const { return next_ == words_.size(); }
  const std::string& TakeWord() { return words_[next_++]; }

  // The value of the next option, if that has one of these names. It follows a space or "=".
  std::optional<std::string> TakeValue(std::initializer_list<std::string_view> names) {
    const std::string& word = words_[next_];
    const size_t equals = word.find('=');
    if (!IsOneOf(std::string_view(word).substr(0, equals), names)) return std::nullopt;
    if (equals != std::string::npos) return TakeWord().substr(equals + 1);
    TakeWord();
    return done() ? "" : TakeWord();
  }

 private:
  Words words_;
  size_t next_ = 0;
};

void AppendWordsOf(std::istream&& text, Words& words) {
  for (std::string word; text >> std::quoted(word);) words.push_back(word);
}

// nvcc splits a list at commas, and the shell that it starts splits at spaces.
Words SplitList(std::string list) {
  std::erase_if(list, [](char c) { return c == '"' || c == '\\'; });
  std::ranges::replace(list, ',', ' ');
  Words words;
  AppendWordsOf(std::istringstream(list), words);
  return words;
}

Words AllWordsOf(const CompilerCall& nvcc) {
  Words given;
  AppendWordsOf(std::istringstream(std::string(EnvironmentVariable("NVCC_PREPEND_FLAGS"))), given);
  given.insert(given.end(), nvcc.arguments.begin(), nvcc.arguments.end());
  AppendWordsOf(std::istringstream(std::string(EnvironmentVariable("NVCC_APPEND_FLAGS"))), given);
  Words words;
  for (Options options(given); !options.done();) {
    if (const auto files = options.TakeValue({"-optf", "--options-file"})) {
      std::istringstream list(*files);
      for (std::string file; std::getline(list, file, ',');) {
        if (IsRegularFile(file)) AppendWordsOf(std::ifstream(file), words);
      }
    } else {
      words.push_back(options.TakeWord());
    }
  }
  return words;
}

bool MakesNoProgram(std::string_view word) {
  return IsOneOf(word.substr(std::min(word.find_first_not_of('-'), word.size())),
                 {"cuda", "cubin", "fatbin", "ptx", "optix-ir", "ltoir", "generate-dependencies",
                  "generate-nonsystem-dependencies", "dc", "device-c", "dw", "device-w", "dlink",
                  "device-link", "lib", "relocatable-link"}) &&
         word.starts_with('-');
}

// Escaped twice: for nvcc's lists, and for the shell.
std::string Escaped(std::string_view word) {
  std::string escaped;
  for (const char c : word) {
    if (c == ',') {
      escaped += '\\';
    } else if (c == '\\' || c == '"') {
      escaped += R"(\\\)";
    } else if (!std::isalnum(c, std::locale::classic()) && !HasPart("-_/.=+", {&c, 1})) {
      escaped += R"(\\)";
    }
    escaped += c;
  }
  return escaped;
}

}  // namespace

CompilerCall HostCallOf(const CompilerCall& nvcc) {
  // Kokkos's nvcc_wrapper names its choice to nvcc with -ccbin.
  std::string compiler(EnvironmentVariable(
      nvcc.compiler.back().ends_with("nvcc") ? "NVCC_CCBIN" : "NVCC_WRAPPER_DEFAULT_COMPILER"));
  Words command = {""};
  for (Options options(AllWordsOf(nvcc)); !options.done();) {
    if (const auto path = options.TakeValue({"-ccbin", "--compiler-bindir"})) {
      compiler = *path;
    } else if (const auto file = options.TakeValue({"-o", "--output-file"})) {
      command.insert(command.end(), {"-o", *file});
    } else if (const auto flags = options.TakeValue({"-Xcompiler", "--compiler-options"})) {
      for (const std::string& flag : SplitList(*flags)) command.push_back(flag);
    } else if (const auto linker_flags = options.TakeValue({"-Xlinker", "--linker-options"})) {
      for (const std::string& flag : SplitList(*linker_flags))
        command.insert(command.end(), {"-Xlinker", flag});
    } else if (!options.TakeValue({"-Xptxas", "--ptxas-options", "-Xnvlink", "--nvlink-options", "-Xarchive",
                                   "--archive-options", "-Xcudafe", "-Xcicc", "-Xfatbin", "-run-args",
                                   "--run-args", "--pre-include", "--target-directory"})) {
      const std::string& word = options.TakeWord();
      if (MakesNoProgram(word)) {
        command.emplace_back("-c");
      } else if (!word.starts_with("-o")) {  // Such as -odir, which GCC would take for an output.
        command.push_back(word);
      }
    }
  }
  if (compiler.empty()) compiler = "gcc";
  command[0] = std::filesystem::is_directory(compiler) ? compiler + "/gcc" : compiler;
  CompilerCall host = ParseCompilerCall(command);
  host.offloads = false;
  return host;
}

Words PassThroughNvcc(const Words& flags) {
  Words words;
  const auto pass = [&](std::string_view flag) { words.insert(words.end(), {"-Xcompiler", Escaped(flag)}); };
  for (const std::string_view flag : flags) {
    // An escaped comma would not survive nvcc_wrapper.
    if (flag.starts_with("-Wl,")) pass("-Xlinker");
    pass(flag.starts_with("-Wl,") ? flag.substr(4) : flag);
  }
  return words;
}

}  // namespace flip::toolchain
