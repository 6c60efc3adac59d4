#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

namespace flip::runtime {

// Bytes on their way from one thread to another. Usable from any context.
class Ring {
 public:
  static constexpr size_t kBytes = size_t{1} << 20;

  // Nothing that it writes is seen before Publish(), so a signal handler may jump out of it.
  class Appender {
   public:
    explicit Appender(Ring& ring) : ring_(ring), offset_(ring.head_.load(std::memory_order_relaxed)) {}

    void PutNumber(uint64_t value) {
      for (; value >= 0x80; value >>= 7) Put(static_cast<std::byte>(value | 0x80));
      Put(static_cast<std::byte>(value));
    }
    void PutBytes(std::span<const std::byte> bytes) {
      for (const std::byte byte : bytes) Put(byte);
    }
    void Publish() { ring_.head_.store(offset_, std::memory_order_release); }

   private:
    void Put(std::byte byte) { ring_.bytes_[offset_++ % kBytes] = byte; }

    Ring& ring_;
    uint64_t offset_;
  };

  [[nodiscard]] uint64_t published() const { return head_.load(std::memory_order_acquire); }
  [[nodiscard]] size_t size() const { return published() - tail_.load(std::memory_order_acquire); }
  [[nodiscard]] size_t room() const { return kBytes - size(); }

  // For the other thread, and no more than size().
  void Take(std::span<std::byte> bytes) {
    const uint64_t tail = tail_.load(std::memory_order_relaxed);
    const size_t first = std::min(bytes.size(), kBytes - tail % kBytes);
    std::copy_n(&bytes_[tail % kBytes], first, bytes.begin());
    std::copy_n(bytes_.begin(), bytes.size() - first, bytes.begin() + first);
    tail_.store(tail + bytes.size(), std::memory_order_release);
  }

 private:
  std::atomic<uint64_t> head_ = 0;
  std::atomic<uint64_t> tail_ = 0;
  std::array<std::byte, kBytes> bytes_;
};

}  // namespace flip::runtime
