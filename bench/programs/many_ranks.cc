// Writes the profile of an imaginary MPI job, for `bench/run ranks`.

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <memory>
#include <random>
#include <span>
#include <stdexcept>
#include <string>

#include "format/writer.h"

namespace flip::format {
namespace {

constexpr uint32_t kRanksPerHost = 64;
constexpr uint32_t kNeighbours = 26;
constexpr uint32_t kMpiFunctions = 20;
constexpr uint32_t kKindsOfRank = 16;
constexpr uint64_t kNsPerSample = 4'000'000;

struct Shape {
  uint32_t ranks;
  uint32_t nodes;
  uint32_t functions;
};

FunctionKey Key(uint32_t function) { return MakeFunctionKey(0, 0x1000 + 0x40 * function); }

std::string SymbolOf(uint32_t function) {
  const std::string number = std::to_string(function);
  if (function < kMpiFunctions) return "MPI_Call" + number;
  return "_ZN7physics13PairPotential" + std::to_string(7 + number.size()) + "compute" + number + "ERK4Gridii";
}

// All ranks share nine tenths of the tree. The rest differs between kinds of rank, as at a domain's edge.
void AddThread(const Shape& shape, uint32_t rank, RecordSink& sink) {
  std::mt19937_64 times(rank);
  const uint64_t cpu_ns = shape.nodes * kNsPerSample;
  sink.Add(ThreadRecord{1000 + rank, 0, 1, cpu_ns, cpu_ns / 100, 0, 0, 0});
  sink.Add(NodeRecord{FunctionKey::kRoot, 0, 0});
  sink.Add(TimingRecord{});
  for (uint32_t node = 1; node <= shape.nodes; ++node) {
    const uint32_t shift = node > shape.nodes / 10 * 9 ? 7 * (rank % kKindsOfRank) : 0;
    sink.Add(NodeRecord{Key((kMpiFunctions + node + shift) % shape.functions), (node - 1) / 3, 0});
    sink.Add(TimingRecord{node, 0, 100, static_cast<int64_t>(1 + times() % (2 * kNsPerSample))});
    if (node % 4 == 0) sink.Add(SampleRecord{node, node, 1, kNsPerSample, kNsPerSample});
  }
  for (uint32_t function = 0; function < shape.functions; ++function) {
    sink.Add(CountRecord{Key(function), 100 * (shape.nodes / shape.functions + 1)});
  }
}

void AddRank(const Shape& shape, uint32_t rank, RecordSink& sink) {
  const std::string host = "node" + std::to_string(rank / kRanksPerHost);
  sink.Add(ProcessRecord{1000 + rank, 1, rank, shape.nodes * kNsPerSample, 0.03, Ending::kExit, 0, 28, 0, 0},
           {host, "/opt/example/app", "./app", "native", "tsc"});
  sink.Add(ModuleRecord{shape.functions}, {"/opt/example/app", "app-id"});
  AddThread(shape, rank, sink);
  sink.Add(RankRecord{rank, shape.ranks});
  sink.Add(MpiRecord{rank, shape.ranks, MpiState::kFinalized, 0}, {"Example MPI"});
  for (uint32_t function = 0; function < kMpiFunctions; ++function) {
    sink.Add(RoleRecord{Key(function), Role::kMpi, 0});
    sink.Add(TrafficRecord{11, 0, 100, 102'400, 102'400}, {SymbolOf(function)});
  }
  for (uint32_t step = 1; step <= kNeighbours; ++step) {
    sink.Add(PeerRecord{(rank + step) % shape.ranks, 0, 100, 102'400});
  }
  for (uint32_t function = 0; function < shape.functions; ++function) {
    sink.Add(FunctionRecord{Key(function), 0, Tier::kTimed, 0, 0});
    sink.Add(SymbolRecord{Key(function), 1, 0}, {SymbolOf(function)});
  }
}

bool Store(void* file, std::span<const std::byte> bytes) {
  return static_cast<std::ofstream*>(file)
      ->write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes))
      .good();
}

void WriteJob(const std::filesystem::path& directory, const Shape& shape) {
  std::filesystem::create_directory(directory);
  for (uint32_t rank = 0; rank < shape.ranks; ++rank) {
    const std::filesystem::path path = directory / (std::to_string(rank) + kProcessSuffix);
    std::ofstream file(path, std::ios::binary);
    const auto writer = std::make_unique<Writer>(Store, &file);
    AddRank(shape, rank, *writer);
    if (!writer->Finish() || !file.flush()) throw std::runtime_error("cannot write " + path.string());
  }
}

}  // namespace
}  // namespace flip::format

int main(int argc, char** argv) {
  const auto number = [&](int at) { return static_cast<uint32_t>(std::stoul(argv[at])); };
  if (argc != 5 || number(4) < flip::format::kMpiFunctions) {
    std::cerr << "usage: " << argv[0] << " DIRECTORY RANKS NODES FUNCTIONS, with at least 20 functions\n";
    return 2;
  }
  flip::format::WriteJob(argv[1], {.ranks = number(2), .nodes = number(3), .functions = number(4)});
}
