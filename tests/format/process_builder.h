// Makes process files for tests, in memory and as bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "format/reader.h"
#include "format/record_sink.h"

namespace flip::testing {

inline constexpr int64_t kMs = 1'000'000;

// Starts with the module /opt/example/app and one thread, which has its root node and root timing.
class ProcessBuilder {
 public:
  ProcessBuilder();

  // Later functions and records go to the new module or thread.
  void AddModule(const std::string& path, const std::string& build_id);
  void AddThread();

  void BecomeRank(uint32_t rank, uint32_t ranks);  // Adds the rank to the pid.

  // An empty symbol leaves the function unnamed, and an empty tier without sleds.
  format::FunctionKey Function(const std::string& symbol, std::optional<format::Tier> tier);
  format::FunctionKey Function(const std::string& symbol, format::Role role);  // It is timed.
  void Count(format::FunctionKey function, uint64_t calls);

  using Path = std::vector<format::FunctionKey>;
  uint32_t Node(const Path& path);  // A function that is already on the path makes the node recursive.
  uint32_t Time(const Path& path, uint64_t calls, int64_t self_ns);  // Counts the calls too.
  void Sample(uint32_t timing, const Path& path, uint64_t samples, uint64_t each_ms = 4);

  format::Thread& thread() { return file.threads.back(); }

  format::ProcessFile file;

 private:
  uint32_t next_address_ = 0x1000;
};

// Processes from any seeds share modules and addresses, in differing orders and tiers.
format::ProcessFile RandomProcess(uint64_t seed);

// `more` adds records at the end, as a service does.
std::vector<std::byte> Serialize(const format::ProcessFile& file,
                                 const std::function<void(format::RecordSink&)>& more = {});

}  // namespace flip::testing
