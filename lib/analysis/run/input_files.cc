#include "analysis/run/input_files.h"

#include <filesystem>
#include <system_error>
#include <utility>

#include "analysis/run/source_names.h"
#include "base/mapped_file.h"

namespace flip::analysis {
namespace {

namespace fs = std::filesystem;

constinit thread_local InputFiles* current = nullptr;

// A word may be a file, or an option with one, as in --mesh=wing.dat.
std::set<std::string> FilesIn(std::span<const std::string> command) {
  std::set<std::string> files(command.begin(), command.end());
  for (const std::string& word : command) files.insert(word.substr(word.find('=') + 1));
  return files;
}

// Whether `word` names `file` as seen from some directory.
bool MayName(const fs::path& word, const fs::path& file) {
  fs::path tail;
  for (const fs::path& part : word.lexically_normal()) {
    if (part != "..") tail /= part;
  }
  return tail.is_relative() && file.native().ends_with("/" + tail.native());
}

}  // namespace

InputFiles::InputFiles() : outer_(std::exchange(current, this)) { MappedFile::Watch(Note); }

InputFiles::~InputFiles() { current = outer_; }

void InputFiles::Note(const std::string& path) {
  if (current != nullptr) current->paths_.insert(path);
}

void InputFiles::NoteWordsOf(std::span<const std::string> command) {
  for (const std::string& file : FilesIn(command)) Note(file);
}

void InputFiles::NoteWhatIsNamed(const std::string& profile_path, const Profile& profile) {
  if (current == nullptr) return;
  for (const Module& module : profile.modules) Note(module.path);
  std::set<std::vector<std::string>> commands;
  for (const Process& process : profile.processes) commands.insert(process.command);
  // A profile does not say where the program ran. Here and beside the profile, links can be followed too.
  for (const std::vector<std::string>& command : commands) {
    for (const std::string& file : FilesIn(command)) {
      Note(file);
      Note(fs::path(profile_path) / ".." / file);
      current->words_.insert(file);
    }
  }
}

std::optional<std::string> InputFiles::Find(const std::string& path) {
  if (current == nullptr) return std::nullopt;
  const std::set<std::string> paths = current->paths_;  // The search maps more.
  const auto is_same = [&](const std::string& other) {
    std::error_code ignored;
    return fs::equivalent(path, other, ignored);
  };
  for (const std::string& input : paths) {
    if (is_same(input)) return input;
  }
  std::error_code ignored;
  const fs::path real = fs::canonical(path, ignored);
  for (const std::string& word : current->words_) {
    if (MayName(word, real) || MayName(word, fs::absolute(path).lexically_normal())) return word;
  }
  const std::set<std::string> names = {fs::path(path).filename(), real.filename()};
  for (const std::string& input : paths) {
    for (const std::string& source : SourcesIfAnyIsCalled(input, names)) {
      if (is_same(source)) return source;
    }
  }
  return std::nullopt;
}

}  // namespace flip::analysis
