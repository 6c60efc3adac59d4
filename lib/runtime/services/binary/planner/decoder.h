// Decodes x86-64 instructions as far as moving them needs.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <span>
#include <vector>

namespace flip::binary {

enum class Flow : uint8_t {
  kInvalid,
  kOnward,
  kBranch,
  kCall,
  kIndirectCall,
  // The next instruction is not reached from these.
  kJump,
  kIndirectJump,
  kReturn,
  kTrap,
};

// All that instructions have in common which differ only in their displacement and immediate.
struct Shape {
  uint8_t length = 1;
  Flow flow = Flow::kInvalid;
  uint8_t modrm_at = 0;
  uint8_t displacement_at = 0;
  uint8_t displacement_bytes = 0;
  uint8_t immediate_at = 0;
  uint8_t immediate_bytes = 0;
  bool is_rip_relative : 1 = false;
  bool is_pinned : 1 = false;  // It would do something else at another address.
  bool is_padding : 1 = false;
  bool is_landing_mark : 1 = false;  // endbr64
  bool is_lea : 1 = false;
  bool grows_stack : 1 = false;
  bool shrinks_stack : 1 = false;
  bool adds_registers : 1 = false;
  bool is_indexed : 1 = false;
  bool reads_stack : 1 = false;  // Through an operand that is based on %rsp.
  bool writes_stack : 1 = false;
  bool reads_flags : 1 = false;
  bool changes_flags : 1 = false;
  bool replaces_flags : 1 = false;  // All that an increment changes.

  auto operator<=>(const Shape&) const = default;
};

struct Instruction : Shape {
  uint64_t address = 0;
  const std::byte* bytes = nullptr;

  [[nodiscard]] uint64_t end() const { return address + length; }
  [[nodiscard]] bool is_call() const { return flow == Flow::kCall || flow == Flow::kIndirectCall; }
  [[nodiscard]] bool ends_flow() const { return flow >= Flow::kJump; }
  [[nodiscard]] bool has_target() const {
    return flow == Flow::kBranch || flow == Flow::kCall || flow == Flow::kJump;
  }
  [[nodiscard]] int64_t displacement() const { return Field(displacement_at, displacement_bytes); }
  [[nodiscard]] int64_t immediate() const { return Field(immediate_at, immediate_bytes); }
  [[nodiscard]] uint64_t target() const { return end() + immediate(); }
  [[nodiscard]] uint64_t rip_operand() const { return end() + displacement(); }

 private:
  template <typename T>
  [[nodiscard]] T Load(size_t at) const {
    T value;
    std::memcpy(&value, bytes + at, sizeof value);
    return value;
  }

  [[nodiscard]] int64_t Field(size_t at, size_t size) const {
    if (size == sizeof(int32_t)) return Load<int32_t>(at);
    if (size == sizeof(int8_t)) return Load<int8_t>(at);
    if (size == sizeof(int16_t)) return Load<int16_t>(at);
    return size == sizeof(int64_t) ? Load<int64_t>(at) : 0;
  }
};

// The program waits while millions of instructions are decoded, but they have few shapes. So Zydis is asked
// once for each, and a trie over the leading bytes keeps its answers.
class Decoder {
 public:
  // One invalid byte, unless `code` starts with a whole instruction.
  Instruction Decode(std::span<const std::byte> code, uint64_t address) {
    Link link = 0;
    for (const std::byte byte : code) {
      link = nodes_[link][static_cast<uint8_t>(byte)];
      if (link == 0) break;
      if (link < kFirstShape) continue;
      const Shape& shape = shapes_[link - kFirstShape];
      return {shape.length <= code.size() ? shape : Shape{}, address, code.data()};
    }
    return {Learn(code), address, code.data()};
  }

 private:
  using Link = uint16_t;  // A node, a shape, or 0 for what is not known yet.
  static constexpr Link kFirstShape = 0x8000;

  Shape Learn(std::span<const std::byte> code);
  void Remember(std::span<const std::byte> key, const Shape& shape);

  std::vector<std::array<Link, 256>> nodes_{1};
  std::vector<Shape> shapes_;
  std::map<Shape, Link> links_;
};

}  // namespace flip::binary
