// The functions of one module, with their decoded code.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "analysis/graph/binary/code_scan.h"
#include "analysis/graph/binary/module_file.h"
#include "base/elf/sled_map.h"

namespace flip::analysis {

struct Body {
  std::vector<CodeRange> ranges;        // The entry's, then those of its cold parts.
  std::vector<std::string_view> names;  // The best one first; none in a stripped file.
  uint8_t binding = STB_LOCAL;
  bool has_sleds = false;
  bool is_resolver = false;  // The loader calls it to choose the version of a function.
  bool has_labels = false;   // Data points into its middle, for a switch or a computed goto.
  ScannedCode code;

  [[nodiscard]] uint64_t address() const { return ranges.front().address; }
  [[nodiscard]] bool Contains(uint64_t other) const;
  // Whether a jump or branch leads to another place in this function.
  [[nodiscard]] bool StaysInside(const Transfer& jump) const;
};

class Bodies {
 public:
  Bodies(const ModuleFile& file, std::span<const LinkerSymbol> symbols, std::span<const DataPointer> pointers,
         const SledMap& sleds);

  [[nodiscard]] std::span<const Body> all() const { return bodies_; }  // By rising address.
  [[nodiscard]] std::optional<size_t> Containing(uint64_t address) const;
  [[nodiscard]] std::optional<size_t> StartingAt(uint64_t address) const;

 private:
  struct Piece {
    CodeRange range;
    size_t body;
  };

  void FindBounds(const ModuleFile& file, std::span<const LinkerSymbol> symbols, const SledMap& sleds);
  void IndexPieces();
  [[nodiscard]] std::vector<bool> FindEntered(std::span<const DataPointer> pointers) const;
  [[nodiscard]] std::vector<std::optional<size_t>> FindOwners(std::span<const DataPointer> pointers,
                                                              const SledMap& sleds) const;
  void AttachColdParts(const std::vector<std::optional<size_t>>& owners, bool fixed_addresses);

  std::vector<Body> bodies_;
  std::vector<uint64_t> inside_frame_;  // The rising addresses of ranges that start so.
  std::vector<Piece> pieces_;           // By rising address.
};

// The function that a part like `f.cold` or `f.cold.1` was split from; empty for any other symbol.
std::string_view OwnerOfColdPart(std::string_view symbol);

}  // namespace flip::analysis
