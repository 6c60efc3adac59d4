#pragma once

#include <cstddef>
#include <initializer_list>
#include <span>
#include <string_view>
#include <type_traits>

#include "format/records.h"

namespace flip::format {

// Takes the records of one process file. Being abstract, it can be handed to FLIP's other libraries.
class RecordSink {
 public:
  // A string is cut at kMaxStringBytes.
  template <typename Record>
  void Add(const Record& record, std::initializer_list<std::string_view> strings = {}) {
    static_assert(std::is_trivially_copyable_v<Record>);
    AddRecord(Record::kTag, std::as_bytes(std::span(&record, 1)), strings);
  }

  virtual void AddRecord(Tag tag, std::span<const std::byte> fields,
                         std::initializer_list<std::string_view> strings) = 0;

 protected:
  ~RecordSink() = default;
};

// For a sink that looks at what it is given.
template <typename Record>
Record FieldsAs(std::span<const std::byte> fields) {
  Record record;
  __builtin_memcpy(&record, fields.data(), sizeof record);
  return record;
}

}  // namespace flip::format
