// Reads process files. Everything that it returns has been validated, so indices can be used unchecked.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "format/records.h"

namespace flip::format {

struct Module {
  ModuleRecord record{};
  std::string path;
  std::string build_id;
};

struct Symbol {
  SymbolRecord record{};
  std::string name;
};

struct Warning {
  WarningRecord record{};
  std::string message;
};

struct Thread {
  ThreadRecord record{};
  std::vector<PlaceRecord> places;
  std::vector<TimingRecord> timings;
  std::vector<SampleRecord> samples;
  std::vector<CountRecord> counts;
  std::vector<StackFrameRecord> stack;
};

struct ProcessFile {
  ProcessRecord record{};
  std::string host;
  std::string program;
  std::string command_line;
  std::string engine;
  std::string clock;
  std::vector<Module> modules;
  std::vector<FunctionRecord> functions;
  std::vector<Symbol> symbols;
  std::vector<Warning> warnings;
  std::vector<Thread> threads;
};

// Throws Error, which names `path`.
ProcessFile ParseProcessFile(std::span<const std::byte> bytes, std::string_view path);

}  // namespace flip::format
