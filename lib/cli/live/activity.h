// What processes have done between two looks at them.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "analysis/run/profile.h"
#include "format/channel.h"
#include "format/reader.h"

namespace flip::cli::live {

struct Identity {
  std::string symbol;
  // The rest is for code, not for regions.
  std::string module_path;
  std::string build_id;
  uint32_t address = 0;

  auto operator<=>(const Identity&) const = default;
};

struct Reading {
  Reading(const format::channel::Status& status, const format::ProcessFile& file);

  format::channel::Status status;
  format::UnrecordedRecord unrecorded;
  uint64_t wall_ns;
  uint64_t total_ns = 0;
  std::string command;
  std::map<Identity, analysis::Function> functions;  // Their name is a symbol or an address.
};

struct FunctionActivity {
  analysis::Function function;  // As last read.
  double calls_per_s = 0;
  uint64_t calls = 0;
  uint64_t self_ns = 0;
  uint64_t total_ns = 0;
  bool misses_calls = false;
};

struct Activity {
  void Add(const Reading& before, const Reading& after);

  std::string command;
  size_t processes = 0;
  uint64_t threads = 0;
  uint64_t wall_ns = 0;  // Since the start of the oldest process.
  std::set<std::string> recording;
  std::set<std::string> targets;
  format::IntervalRecord controller{};  // Summed, but for the target and the times of the wall clock.
  uint64_t total_ns = 0;
  std::map<Identity, FunctionActivity> functions;
};

}  // namespace flip::cli::live
