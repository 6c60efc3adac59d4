#include "format/writer.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace flip::format {

static_assert(std::endian::native == std::endian::little, "records are stored as they lie in memory");

Writer::Writer(Sink sink, void* context) : sink_(sink), context_(context) {
  XXH64_reset(&checksum_, 0);
  const FileHeader header;
  Append(&header, sizeof header);
}

bool Writer::Finish() {
  Flush();
  Add(EndRecord{.checksum = XXH64_digest(&checksum_)});
  Flush();
  return stored_;
}

void Writer::AddRecord(Tag tag, std::span<const std::byte> fields,
                       std::initializer_list<std::string_view> strings) {
  const auto stored_length = [](std::string_view text) {
    return static_cast<uint32_t>(std::min<size_t>(text.size(), kMaxStringBytes));
  };
  RecordHeader header{.tag = tag, .size = static_cast<uint32_t>(fields.size())};
  for (const std::string_view text : strings) header.size += sizeof(uint32_t) + stored_length(text);
  Append(&header, sizeof header);
  Append(fields.data(), fields.size());
  for (const std::string_view text : strings) {
    const uint32_t length = stored_length(text);
    Append(&length, sizeof length);
    Append(text.data(), length);
  }
}

void Writer::Append(const void* data, size_t size) {
  std::span rest(static_cast<const std::byte*>(data), size);
  while (!rest.empty()) {
    const size_t part = std::min(rest.size(), buffer_.size() - buffered_);
    std::memcpy(&buffer_[buffered_], rest.data(), part);
    buffered_ += part;
    rest = rest.subspan(part);
    if (buffered_ == buffer_.size()) Flush();
  }
}

void Writer::Flush() {
  XXH64_update(&checksum_, buffer_.data(), buffered_);
  stored_ = stored_ && sink_(context_, std::span(buffer_).first(buffered_));
  buffered_ = 0;
}

}  // namespace flip::format
