#include "analysis/graph/binary/bodies.h"

#include <algorithm>
#include <limits>
#include <tuple>
#include <unordered_map>

namespace flip::analysis {
namespace {

std::string_view OwnerName(const Body& body) {
  return body.names.empty() || body.has_sleds ? "" : OwnerOfColdPart(body.names.front());
}

}  // namespace

std::string_view OwnerOfColdPart(std::string_view symbol) {
  constexpr std::string_view kSuffix = ".cold";
  const size_t at = symbol.rfind(kSuffix);
  const bool is_suffix =
      at != std::string_view::npos &&
      symbol.find_first_not_of(".0123456789", at + kSuffix.size()) == std::string_view::npos;
  return is_suffix ? symbol.substr(0, at) : "";
}

bool Body::Contains(uint64_t other) const {
  return std::ranges::any_of(ranges, [other](const CodeRange& range) { return range.Contains(other); });
}

bool Body::StaysInside(const Transfer& jump) const {
  return jump.target.kind == Target::Kind::kSwitchOffset ||
         (jump.target.kind == Target::Kind::kTableEntry && has_labels) ||
         (jump.target.kind == Target::Kind::kAddress && Contains(jump.target.number));
}

Bodies::Bodies(const ModuleFile& file, std::span<const LinkerSymbol> symbols,
               std::span<const DataPointer> pointers, const SledMap& sleds) {
  FindBounds(file, symbols, sleds);
  IndexPieces();
  for (const SledFunction& function : sleds.functions) {
    if (const auto index = Containing(function.address)) bodies_[*index].has_sleds = true;
  }
  for (Body& body : bodies_) body.code = ScanCode(body.ranges, file.has_fixed_addresses());
  AttachColdParts(FindOwners(pointers, sleds), file.has_fixed_addresses());
  for (const DataPointer& pointer : pointers) {
    const auto index = pointer.symbol.empty() ? Containing(pointer.address) : std::nullopt;
    if (!index) continue;
    bodies_[*index].is_resolver |= pointer.to_resolver;
    bodies_[*index].has_labels |= pointer.address != bodies_[*index].address();
  }
}

void Bodies::FindBounds(const ModuleFile& file, std::span<const LinkerSymbol> symbols, const SledMap& sleds) {
  std::vector<LinkerSymbol> starts;
  const auto add_unnamed = [&starts](uint64_t address, uint64_t size) {
    starts.push_back({.name = "", .address = address, .size = size});
  };
  for (const LinkerSymbol& symbol : symbols) {
    if (symbol.defined && symbol.is_function()) starts.push_back(symbol);
  }
  for (const FrameRange& range : file.FrameRanges()) {
    add_unnamed(range.address, range.size);
    if (range.inside_frame) inside_frame_.push_back(range.address);
  }
  std::ranges::sort(inside_frame_);
  for (const SledFunction& function : sleds.functions) add_unnamed(function.address, 0);
  std::erase_if(starts, [&](const LinkerSymbol& start) {
    return start.address > std::numeric_limits<uint32_t>::max() ||
           file.FunctionCodeFrom(start.address).empty();
  });
  std::ranges::sort(starts, {}, [](const LinkerSymbol& start) {
    return std::tuple(start.address, start.name.empty(), start.binding == STB_LOCAL, start.name, -start.size);
  });

  uint64_t known_end = 0;  // Of the last body, or 0 if nothing tells its size.
  for (const LinkerSymbol& start : starts) {
    if (bodies_.empty() || bodies_.back().address() != start.address) {
      if (start.name.empty() && start.address < known_end) continue;
      bodies_.emplace_back().ranges = {{start.address, file.FunctionCodeFrom(start.address)}};
      bodies_.back().binding = start.binding;
      known_end = 0;
    }
    Body& body = bodies_.back();
    std::span<const std::byte>& bytes = body.ranges.front().bytes;
    if (known_end == 0 && start.size > 0 && start.size <= bytes.size()) {
      bytes = bytes.first(start.size);
      known_end = start.address + start.size;
    }
    body.is_resolver |= start.type == STT_GNU_IFUNC;
    if (!start.name.empty() && (body.names.empty() || body.names.back() != start.name)) {
      body.names.push_back(start.name);
    }
  }
  for (size_t index = 1; index < bodies_.size(); ++index) {
    CodeRange& before = bodies_[index - 1].ranges.front();
    before.bytes =
        before.bytes.first(std::min(before.bytes.size(), bodies_[index].address() - before.address));
  }
}

void Bodies::IndexPieces() {
  pieces_.clear();
  for (size_t index = 0; index < bodies_.size(); ++index) {
    for (const CodeRange& range : bodies_[index].ranges) pieces_.push_back({range, index});
  }
  std::ranges::sort(pieces_, {}, [](const Piece& piece) { return piece.range.address; });
}

std::optional<size_t> Bodies::Containing(uint64_t address) const {
  const auto after =
      std::ranges::upper_bound(pieces_, address, {}, [](const Piece& piece) { return piece.range.address; });
  if (after == pieces_.begin() || !std::prev(after)->range.Contains(address)) return std::nullopt;
  return std::prev(after)->body;
}

std::optional<size_t> Bodies::StartingAt(uint64_t address) const {
  const std::optional<size_t> index = Containing(address);
  return index && bodies_[*index].address() == address ? index : std::nullopt;
}

// The bodies that are called, or whose address is taken.
std::vector<bool> Bodies::FindEntered(std::span<const DataPointer> pointers) const {
  std::vector<bool> entered(bodies_.size());
  const auto enter = [&](const Target& target) {
    if (target.kind != Target::Kind::kAddress) return;
    if (const auto index = StartingAt(target.number)) entered[*index] = true;
  };
  for (const DataPointer& pointer : pointers) enter({Target::Kind::kAddress, pointer.address});
  for (const Body& body : bodies_) {
    std::ranges::for_each(body.code.addresses, enter);
    for (const Transfer& transfer : body.code.transfers) {
      if (transfer.kind == Transfer::Kind::kCall) enter(transfer.target);
    }
  }
  return entered;
}

// For each cold part, the body that it belongs to.
std::vector<std::optional<size_t>> Bodies::FindOwners(std::span<const DataPointer> pointers,
                                                      const SledMap& sleds) const {
  const std::vector<bool> entered = FindEntered(pointers);
  std::vector<std::optional<size_t>> owners(bodies_.size());
  std::unordered_map<std::string_view, size_t> by_name;
  for (size_t index = 0; index < bodies_.size(); ++index) {
    const Body& body = bodies_[index];
    if (!OwnerName(body).empty() || std::ranges::binary_search(inside_frame_, body.address())) continue;
    for (const std::string_view name : body.names) by_name.emplace(name, index);
    for (const Transfer& transfer : body.code.transfers) {
      if (transfer.target.kind != Target::Kind::kAddress || body.Contains(transfer.target.number)) continue;
      const std::optional<size_t> other = Containing(transfer.target.number);
      if (!other) continue;
      const Body& part = bodies_[*other];
      // Without names, a cold part is code that nothing calls, that the linker put first, and that is reached
      // in a way no tail call is.
      const bool unlike_tail_call = transfer.kind == Transfer::Kind::kBranch ||
                                    transfer.target.number != part.address() ||
                                    std::ranges::binary_search(inside_frame_, part.address());
      const bool looks_cold =
          part.names.empty() && !part.has_sleds && !entered[*other] && *other < index && unlike_tail_call;
      if (looks_cold || std::ranges::find(body.names, OwnerName(part)) != body.names.end())
        owners[*other] = index;
    }
  }
  // The name alone serves for a part that only a table or an exception leads to.
  for (size_t index = 0; index < bodies_.size(); ++index) {
    const auto named = by_name.find(OwnerName(bodies_[index]));
    if (!owners[index] && named != by_name.end()) owners[index] = named->second;
  }
  for (const ColdPart& part : sleds.cold_parts) {
    if (const auto index = StartingAt(part.address)) owners[*index] = Containing(part.function);
  }
  for (std::optional<size_t>& owner : owners) {
    if (owner && owners[*owner]) owner.reset();
  }
  return owners;
}

void Bodies::AttachColdParts(const std::vector<std::optional<size_t>>& owners, bool fixed_addresses) {
  for (size_t index = 0; index < bodies_.size(); ++index) {
    if (!owners[index]) continue;
    bodies_[*owners[index]].ranges.push_back(bodies_[index].ranges.front());
    bodies_[index].ranges.clear();
  }
  std::erase_if(bodies_, [](const Body& body) { return body.ranges.empty(); });
  for (Body& body : bodies_) {
    if (body.ranges.size() > 1) body.code = ScanCode(body.ranges, fixed_addresses);
  }
  IndexPieces();
}

}  // namespace flip::analysis
