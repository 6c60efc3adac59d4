// Finding and starting other programs, FLIP's own helpers among them.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace flip {

using Words = std::vector<std::string>;

// For exec and posix_spawn: pointers into `words`, and then null.
std::vector<char*> Pointers(const Words& words);

// The executable file that a shell would run for `name`.
std::optional<std::string> FindProgram(const std::string& name);

// Like FindProgram(), but throws an Error that says what is wrong.
std::string RequireProgram(const std::string& name);

// Replaces this process. Throws Error if it cannot.
[[noreturn]] void Exec(const Words& command);

// Runs `command` as Exec() would, but returns if it succeeds. Otherwise this process ends as the command did.
void RunOrEndAlike(const Words& command);

struct Surroundings {
  Words variables = {};        // NAME=VALUE words that add to the environment, or override it.
  std::string directory = {};  // Empty for the current one.
  bool keeps_errors = false;   // Whether stderr joins the output or is dropped.
};

struct Finished {
  bool succeeded = false;
  std::string output;
  double cpu_ns = 0;
};

// Runs `command` with no input.
Finished RunToEnd(const Words& command, const Surroundings& surroundings);

// What `command` prints on stdout; empty if it fails.
std::optional<std::string> OutputOf(const Words& command, const Words& variables = {});

// The absolute path of a file in the `lib` of this program's installation. Throws Error if it is missing.
std::filesystem::path InstalledFile(std::string_view name);

}  // namespace flip
