// What the two halves of the trace reader share.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/mapped_file.h"
#include "format/trace_reader.h"
#include "format/trace_records.h"

namespace flip::format {

struct TraceFile::Contents {
  struct Events {
    std::span<const std::byte> bytes;
    bool is_cut;
  };

  // Checks every chunk, but leaves the events encoded.
  void Index(std::span<const std::byte> bytes, size_t modules);
  [[nodiscard]] uint64_t CommonNs(uint64_t cycles) const;
  [[noreturn]] void Refuse(std::string_view fault) const;

  std::string path;
  std::unique_ptr<MappedFile> mapping;
  TraceSummary summary;
  std::vector<std::vector<Events>> events;  // By thread.
  std::vector<std::string_view> device_names;
  std::vector<DeviceSpanEntry> device_spans;

 private:
  void AddChunk(ChunkTag tag, std::span<const std::byte> body, size_t modules);
  void AddMark(const MarkChunk& mark);
  void AddOffset(const OffsetChunk& offset);
  void AddCommunicator(std::span<const std::byte>& rest);
  RankGroup TakeGroup(std::span<const std::byte>& rest, uint32_t runs) const;
  size_t TakeStream(std::span<const std::byte>& rest);
  void AddNodes(std::span<const std::byte> body, size_t modules);
  void AddDeviceSpan(const DeviceSpanEntry& span);
  template <typename Fields>
  Fields Take(std::span<const std::byte>& rest) const;
  [[nodiscard]] double ElapsedNs(uint64_t cycles) const;
  [[nodiscard]] int64_t OffsetNs(uint64_t local_ns) const;

  std::vector<ClockReading> readings_;
  std::vector<std::vector<uint16_t>> depths_;  // Of each thread's nodes.
  int64_t epoch_ns_ = 0;
};

}  // namespace flip::format
