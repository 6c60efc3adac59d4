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
void NoteWordsIn(const fs::path& directory, std::span<const std::string> command) {
  for (const std::string& word : command) {
    InputFiles::Note(directory / word);
    if (const size_t sign = word.find('='); sign != std::string::npos)
      InputFiles::Note(directory / word.substr(sign + 1));
  }
}

}  // namespace

InputFiles::InputFiles() : outer_(std::exchange(current, this)) { MappedFile::Watch(Note); }

InputFiles::~InputFiles() { current = outer_; }

void InputFiles::Note(const std::string& path) {
  if (current != nullptr) current->paths_.insert(path);
}

void InputFiles::NoteWordsOf(std::span<const std::string> command) { NoteWordsIn("", command); }

void InputFiles::NoteWhatIsNamed(const std::string& profile_path, const Profile& profile) {
  if (current == nullptr) return;
  for (const Module& module : profile.modules) Note(module.path);
  // A profile does not say where the program ran. It is likely to be here, or where the profile lies.
  std::set<std::vector<std::string>> commands;
  for (const Process& process : profile.processes) commands.insert(process.command);
  for (const std::vector<std::string>& command : commands) {
    NoteWordsOf(command);
    NoteWordsIn(fs::path(profile_path) / "..", command);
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
  const std::set<std::string> names = {fs::path(path).filename(), fs::canonical(path, ignored).filename()};
  for (const std::string& input : paths) {
    for (const std::string& source : SourcesIfAnyIsCalled(input, names)) {
      if (is_same(source)) return source;
    }
  }
  return std::nullopt;
}

}  // namespace flip::analysis
