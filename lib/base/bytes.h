// Reading from files that may be damaged.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <ranges>
#include <span>

namespace flip {

// Empty unless the whole range lies within `bytes`.
inline std::span<const std::byte> Slice(std::span<const std::byte> bytes, uint64_t offset, uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) return {};
  return bytes.subspan(offset, size);
}

// A copy, since the table need not be aligned. All zeros if `index` is past its end.
template <typename Entry>
Entry EntryAt(std::span<const std::byte> table, size_t index) {
  Entry entry{};
  if (index < table.size() / sizeof entry) std::memcpy(&entry, &table[index * sizeof entry], sizeof entry);
  return entry;
}

// Copies of all of a table's entries.
template <typename Entry>
auto Entries(std::span<const std::byte> table) {
  return std::views::iota(size_t{0}, table.size() / sizeof(Entry)) |
         std::views::transform([table](size_t index) { return EntryAt<Entry>(table, index); });
}

}  // namespace flip
