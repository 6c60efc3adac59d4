#include "runtime/output/baseline.h"

#include <functional>

#include "runtime/os/warnings.h"

namespace flip::runtime {

uint64_t Baseline::BaseOf(Kind kind, uint64_t owner, uint64_t index, uint64_t whole) {
  index = index << 8 | static_cast<uint8_t>(kind);
  const uint64_t hash = Scatter(uint64_t{Scatter(owner)} << 32 ^ index);
  Figure* figure =
      figures_.Find(hash, [&](const Figure& other) { return other.owner == owner && other.index == index; });
  if (!resets_) return figure != nullptr ? figure->base : 0;
  if (figure != nullptr) {
    figure->base = whole;
  } else if (whole != 0 && figures_.Add({hash, nullptr, owner, index, whole}) == nullptr) {
    WarnLater(
        {"a reset is limited to 4,194,304 figures, and by memory, so some still cover the time before it"});
  }
  return whole;
}

void SinceReset::AddRecord(format::Tag tag, std::span<const std::byte> fields,
                           std::initializer_list<std::string_view> strings) {
  using Kind = Baseline::Kind;
  const auto subtract = [&](Kind kind, uint64_t owner, uint64_t index, auto&... sums) {
    uint64_t part = index * sizeof...(sums);
    ((sums = baseline_.Since(kind, owner, part++, sums)), ...);
  };
  if (tag == format::Tag::kMetricValue) {
    auto record = format::FieldsAs<format::MetricValueRecord>(fields);
    subtract(Kind::kMetric, owner_, uint64_t{record.metric} << 32 | record.timing, record.value);
    if (record.value != 0) sink_.Add(record);
  } else if (tag == format::Tag::kTraffic) {
    auto record = format::FieldsAs<format::TrafficRecord>(fields);
    subtract(Kind::kTraffic, std::hash<std::string_view>()(*strings.begin()), record.size_bits, record.calls,
             record.bytes_sent, record.bytes_received);
    if (record.calls != 0) sink_.Add(record, strings);
  } else if (tag == format::Tag::kPeer) {
    auto record = format::FieldsAs<format::PeerRecord>(fields);
    subtract(Kind::kPeer, 0, record.rank, record.messages, record.bytes);
    if (record.messages != 0) sink_.Add(record);
  } else {
    sink_.AddRecord(tag, fields, strings);
  }
}

}  // namespace flip::runtime
