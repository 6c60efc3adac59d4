#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <cstddef>
#include <initializer_list>
#include <span>
#include <string_view>

#include "format/record_sink.h"

namespace flip::format {

// Streams one process file. It does not allocate, throw or use thread-local storage, so it works while the
// program crashes.
class Writer final : public RecordSink {
 public:
  // Returns false if the bytes could not be stored.
  using Sink = bool (*)(void* context, std::span<const std::byte> bytes);

  Writer(Sink sink, void* context);

  // Ends the file. Returns whether the sink took all of it.
  bool Finish();

 private:
  void AddRecord(Tag tag, std::span<const std::byte> fields,
                 std::initializer_list<std::string_view> strings) override;
  void Append(const void* data, size_t size);
  void Flush();

  Sink sink_;
  void* context_;
  bool stored_ = true;
  XXH64_state_t checksum_{};
  size_t buffered_ = 0;
  std::array<std::byte, 65536> buffer_;
};

}  // namespace flip::format
