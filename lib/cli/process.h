// Finding and starting other programs.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace flip::cli {

using Words = std::vector<std::string>;

// The executable file that a shell would run for `name`.
std::optional<std::string> FindProgram(const std::string& name);

// Like FindProgram(), but throws an Error that says what is wrong.
std::string RequireProgram(const std::string& name);

// Replaces this process. Throws Error if it cannot.
[[noreturn]] void Exec(const Words& command);

// What `command` prints on stdout; empty if it fails. `variables` holds NAME=VALUE words to add to its
// environment. Its stderr is dropped.
std::optional<std::string> OutputOf(const Words& command, const Words& variables = {});

}  // namespace flip::cli
