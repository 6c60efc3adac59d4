#pragma once

#include <sys/mman.h>

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

#include "format/records.h"
#include "runtime/os/signals.h"
#include "runtime/os/system.h"

namespace flip::runtime {

// For arrays that grow without moving: chunk 0 holds kFirstChunk items, and each later one doubles the
// capacity.
inline constexpr uint32_t kFirstChunk = 256;
constexpr unsigned ChunkOf(uint32_t index) { return std::bit_width(index / kFirstChunk); }
constexpr uint32_t FirstOf(unsigned chunk) { return chunk == 0 ? 0 : kFirstChunk << (chunk - 1); }

// A hash table that only grows, and takes its memory from the kernel. Records never move, so another thread
// may read those below size() while the owner adds more. A Record starts with `hash` and `next`.
template <typename Record>
class Table {
 public:
  [[nodiscard]] uint32_t size() const { return size_.load(std::memory_order_acquire); }
  [[nodiscard]] bool full() const { return size() == format::kMaxNodes; }

  Record& operator[](uint32_t index) const {
    const unsigned chunk = ChunkOf(index);
    return chunks_[chunk][index - FirstOf(chunk)];
  }

  template <typename Predicate>
  Record* Find(uint64_t hash, Predicate matches) const {
    if (buckets_ == nullptr) return nullptr;
    Record* record = buckets_[hash & mask_];
    while (record != nullptr && !(record->hash == hash && matches(*record))) record = record->next;
    return record;
  }

  // For keys that are their own hash.
  [[nodiscard]] Record* Find(uint64_t key) const {
    return Find(key, [](const Record&) { return true; });
  }

  // Null if the table is full or there is no memory.
  Record* Add(const Record& value) {
    const uint32_t index = size();
    if (full() || (chunks_[ChunkOf(index)] == nullptr && !Grow())) return nullptr;
    Record& record = (*this)[index] = value;
    // Publish before linking: if a signal handler jumps out in between, the record is only unused.
    size_.store(index + 1, std::memory_order_release);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    Link(record);
    return &record;
  }

 private:
  void Link(Record& record) {
    record.next = buckets_[record.hash & mask_];
    std::atomic_signal_fence(std::memory_order_seq_cst);
    buckets_[record.hash & mask_] = &record;
  }

  [[gnu::noinline]] bool Grow() {
    const BlockedSignals blocked;
    const unsigned chunk = ChunkOf(size());
    const size_t added = FirstOf(chunk + 1) - FirstOf(chunk);
    const size_t bucket_count = size_t{2} * FirstOf(chunk + 1);
    auto* buckets =
        static_cast<Record**>(ReservePages(bucket_count * sizeof(void*) + added * sizeof(Record)));
    if (buckets == nullptr) return false;
    // The old buckets share their mapping with records.
    if (buckets_ != nullptr && (mask_ + 1) * sizeof(void*) >= PageSize()) {
      Syscall(SYS_madvise, buckets_, (mask_ + 1) * sizeof(void*), MADV_DONTNEED);
    }
    chunks_[chunk] = reinterpret_cast<Record*>(buckets + bucket_count);
    buckets_ = buckets;
    mask_ = bucket_count - 1;
    PrepareForWriting(reinterpret_cast<uintptr_t>(buckets), reinterpret_cast<uintptr_t>(chunks_[chunk]));
    for (uint32_t index = 0; index < size(); ++index) Link((*this)[index]);
    return true;
  }

  Record** buckets_ = nullptr;
  uint64_t mask_ = 0;
  std::atomic<uint32_t> size_ = 0;
  std::array<Record*, std::bit_width(format::kMaxNodes / kFirstChunk)> chunks_{};
};

// Spreads an index over 32 bits.
constexpr uint32_t Scatter(uint64_t value) { return (value + 1) * 0x9e3779b97f4a7c15 >> 32; }

// A key that is unique to the pair and has well-mixed low bits. PairKey(a, b) is PairKey(a, 0) ^ b.
constexpr uint64_t PairKey(uint32_t first, uint32_t second) {
  return uint64_t{first} << 32 | (Scatter(first) ^ second);
}

}  // namespace flip::runtime
