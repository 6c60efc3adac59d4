// Finds the profiled processes that an address stands for. It wakes none of them.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "cli/live/options.h"

namespace flip::cli::live {

struct Endpoint {
  int pid = 0;
  std::filesystem::path thread;   // The snapshot thread's directory in /proc.
  std::filesystem::path channel;  // Its descriptor's link.
};

// In order of their ids; perhaps none. Throws Error.
std::vector<Endpoint> FindProcesses(const Address& address);

// The same, but gives a program that is just starting a moment, and throws Error if there is none.
std::vector<Endpoint> RequireProcesses(const Address& address);

// The living ones, in order of their ids.
std::vector<int> WithDescendants(int root);

// The letter that ps shows, such as T for stopped. Empty if the process or thread is gone.
std::optional<char> StateOf(const std::filesystem::path& directory);

}  // namespace flip::cli::live
