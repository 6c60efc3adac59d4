#include "runtime/record/address_recorder.h"

#include <algorithm>
#include <array>
#include <new>
#include <optional>

#include "runtime/modules/interpreter.h"

namespace flip::runtime {
namespace {

using format::CodeKey;

constexpr uint64_t kHashOfNoCallers = 1;
constexpr uint64_t kHashOfDroppedCallers = 2;

// The last step of SplitMix64.
uint64_t Extend(uint64_t hash, uint64_t word) {
  hash = hash * 0x9e3779b97f4a7c15 + word;
  hash = (hash ^ (hash >> 30)) * 0xbf58476d1ce4e5b9;
  hash = (hash ^ (hash >> 27)) * 0x94d049bb133111eb;
  return hash ^ (hash >> 31);
}

uint64_t Extend(uint64_t hash, CodeKey code) { return Extend(hash, static_cast<uint64_t>(code)); }

// A label has no code, and an interpreter's frame stands for many.
CodeKey CodeOf(const StackFrame& frame) {
  if (frame.pc_low == 0 || format::IsMarker(frame.function) || IsInterpreter(frame.function))
    return CodeKey::kUnknownCode;
  const uint32_t module = format::ModuleOf(frame.function);
  return format::MakeFunctionKey(module, frame.pc_low - static_cast<uint32_t>(Modules()[module]->bias));
}

bool IsRegion(const StackFrame& frame) {
  return frame.id >= kOtherRegionsLabel && frame.id < kFirstSledFunction;
}

}  // namespace

// The call sites of one sample, from the outermost on. One that repeats is kept only where it is innermost,
// so a recursion does not multiply the chains, and each site still has all the time that passed below it.
class AddressRecorder::Chain {
 public:
  explicit Chain(std::span<const StackFrame> callers) {
    // Spares most sites the search.
    std::array<uint64_t, 16> seen{};
    for (const StackFrame& frame : callers) {
      const CodeKey code = CodeOf(frame);
      if (code == CodeKey::kUnknownCode || first_ == 0) continue;
      const uint32_t bit = Scatter(static_cast<uint64_t>(code)) % (64 * seen.size());
      const uint64_t mask = uint64_t{1} << (bit % 64);
      if ((seen[bit / 64] & mask) != 0 && std::ranges::find(sites(), code) != sites().end()) continue;
      seen[bit / 64] |= mask;
      sites_[--first_] = code;
    }
    for (const CodeKey code : sites()) hash_ = Extend(hash_, code);
  }

  [[nodiscard]] std::span<const CodeKey> sites() const { return std::span(sites_).subspan(first_); }
  [[nodiscard]] uint64_t hash() const { return hash_; }

 private:
  std::array<CodeKey, format::kMaxDepth / 2> sites_;
  size_t first_ = sites_.size();
  uint64_t hash_ = kHashOfNoCallers;
};

void AddressRecorder::Add(const Sample& sample) {
  // A region's own time is spent in the function that has begun it.
  const auto leaf = std::ranges::find_if_not(sample.frames, IsRegion);
  if (leaf == sample.frames.end()) return;
  const Chain chain({leaf + 1, sample.frames.end()});
  format::AddressRecord blank{};
  blank.code = CodeOf(*leaf);
  blank.node = sample.node;
  blank.blocked = sample.blocked ? 1 : 0;
  Address* address = FindOrAdd(chain, blank);
  if (address == nullptr) return;
  ++address->record.samples;
  address->record.weight_ns += sample.weight_ns;
}

AddressRecorder::Address* AddressRecorder::FindOrAdd(const Chain& chain, format::AddressRecord record) {
  const uint64_t node_and_state = uint64_t{record.node} << 1 | record.blocked;
  uint64_t hash = Extend(Extend(chain.hash(), record.code), node_and_state);
  if (Address* known = addresses_.Find(hash)) return known;

  const bool has_room = addresses_.size() < kMaxWithCallers;
  const CallSite* caller = has_room ? FindOrAddCallers(chain) : nullptr;
  if (caller != nullptr) {
    record.caller = caller->number;
  } else if (!chain.sites().empty()) {
    record.callers_dropped = 1;
    // Without an address, only the node tells whose time it is.
    hash = Extend(Extend(kHashOfDroppedCallers, record.code),
                  record.code == CodeKey::kUnknownCode ? node_and_state : record.blocked);
    if (Address* known = addresses_.Find(hash)) return known;
  }
  return addresses_.Add({hash, nullptr, record});
}

// Null if there are none, or no room for them.
const AddressRecorder::CallSite* AddressRecorder::FindOrAddCallers(const Chain& chain) {
  const CallSite* site = call_sites_.Find(chain.hash());
  if (site != nullptr) return site;
  uint64_t hash = kHashOfNoCallers;
  for (const CodeKey code : chain.sites()) {
    hash = Extend(hash, code);
    const uint32_t caller = site != nullptr ? site->number : format::kNoCallSite;
    site = call_sites_.Find(hash);
    if (site == nullptr && call_sites_.size() < kMaxWithCallers)
      site = call_sites_.Add({hash, nullptr, code, call_sites_.size() + 1, caller});
    if (site == nullptr) break;
  }
  return site;
}

void AddressRecorder::ForgetFigures() {
  for (uint32_t i = 0; i < addresses_.size(); ++i) {
    addresses_[i].record.samples = 0;
    addresses_[i].record.weight_ns = 0;
  }
  new (&tallies_) Tallies;
}

format::AddressRecord AddressRecorder::Locate(std::span<const StackFrame> frames) {
  format::AddressRecord record{};
  const auto leaf = std::ranges::find_if_not(frames, IsRegion);
  record.code = leaf != frames.end() ? CodeOf(*leaf) : CodeKey::kUnknownCode;
  if (leaf == frames.end()) return record;
  const Chain chain({leaf + 1, frames.end()});
  const CallSite* caller = FindOrAddCallers(chain);
  record.caller = caller != nullptr ? caller->number : format::kNoCallSite;
  record.callers_dropped = caller == nullptr && !chain.sites().empty() ? 1 : 0;
  return record;
}

uint32_t AddressRecorder::WriteCallSites(uint32_t earlier, format::RecordSink& sink) const {
  const uint32_t call_sites = call_sites_.size();
  for (uint32_t i = 0; i < call_sites; ++i) {
    const CallSite& site = call_sites_[i];
    sink.Add(format::CallSiteRecord{site.code,
                                    site.caller + (site.caller != format::kNoCallSite ? earlier : 0), 0});
  }
  return call_sites;
}

uint32_t AddressRecorder::Write(uint32_t nodes, format::RecordSink& sink) {
  // In this order, since addresses refer to call sites.
  const uint32_t addresses = addresses_.size();
  const uint32_t call_sites = WriteCallSites(0, sink);
  for (uint32_t i = 0; i < addresses; ++i) {
    format::AddressRecord record = addresses_[i].record;
    record.samples = tallies_.Recorded(2 * uint64_t{i}, record.samples);
    record.weight_ns = tallies_.Recorded(2 * uint64_t{i} + 1, record.weight_ns);
    if (record.samples > 0 && record.node < nodes) sink.Add(record);
  }
  return call_sites;
}

}  // namespace flip::runtime
