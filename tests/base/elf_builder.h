// Makes small x86-64 modules in memory, including ones that no linker would write.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace flip::testing {

class ElfBuilder {
 public:
  // A function is an entry sled, then an exit sled.
  static constexpr uint32_t kExitOffset = 11;
  static constexpr uint32_t kFunctionBytes = 32;

  struct MapEntry {
    uint64_t sled;
    uint64_t function;
    uint8_t kind;
    uint8_t version = 2;
  };

  // Both return the address. AddCode() leaves the sled map alone.
  uint32_t AddCode(const std::vector<std::string>& names);
  uint32_t AddFunction(const std::vector<std::string>& names);

  [[nodiscard]] std::vector<std::byte> Build() const;

  std::vector<std::vector<MapEntry>> maps = {{}};  // One section each.
  std::string build_id;
  bool stripped = false;  // The symbols go to .dynsym.

 private:
  std::string code_;
  std::string symbols_;
  std::string symbol_names_ = std::string(1, '\0');
};

}  // namespace flip::testing
