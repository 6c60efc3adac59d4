// FLIP's own engine for sleds on x86-64: a compiler's, or those in the moved code of a patched binary.

#include <algorithm>
#include <cstring>
#include <numeric>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "runtime/modules/moved_code.h"
#include "runtime/os/system.h"
#include "runtime/os/warnings.h"
#include "runtime/patch/bypasses.h"
#include "runtime/patch/code_pages.h"
#include "runtime/patch/engine.h"
#include "runtime/patch/x86_64/hooks.h"
#include "runtime/patch/x86_64/sled_code.h"
#include "runtime/record/threads/events.h"

namespace flip::runtime {
namespace {

// Changing the protection of this much more code costs about as much as another pair of system calls.
constexpr uintptr_t kMaxDistanceInBatch = uintptr_t{256} << 10;

const SledFunction& SledsOf(const Module& module, FunctionId function) {
  return module.sleds.functions[function - module.first_function];
}

uintptr_t SledBase(const Module& module) {
  return module.plan != nullptr ? module.moved_code.load() : module.bias;
}

AddressRange CodeWithSleds(const Module& module) {
  if (module.plan != nullptr) return MovedCodeOf(module);
  return {module.code_segments.front().begin, module.code_segments.back().end};
}

SledSite SiteOf(const Module& module, FunctionId function, uint32_t sled) {
  return {SledBase(module) + module.sleds.sleds[sled].address, module.sleds.sleds[sled].kind, function};
}

AddressRange SledRange(const Module& module, FunctionId function) {
  const std::span<const Sled> sleds = module.sleds.SledsOf(SledsOf(module, function));
  const auto [first, last] = std::ranges::minmax(sleds, {}, &Sled::address);
  return {SledBase(module) + first.address, SledBase(module) + last.address + kSledBytes};
}

bool InOneSegment(const Module& module, AddressRange range) {
  return module.plan != nullptr || std::ranges::any_of(module.code_segments, [&](AddressRange segment) {
           return segment.begin <= range.begin && range.end <= segment.end;
         });
}

// Calls `rewrite` for each function while its sleds are writable. Returns 0 or the negated error number.
template <typename Rewrite>
long RewriteInBatches(const Module& module, std::span<const FunctionId> functions, Rewrite rewrite) {
  while (!functions.empty()) {
    AddressRange code = SledRange(module, functions[0]);
    size_t count = 1;
    for (; count < functions.size(); ++count) {
      const AddressRange next = SledRange(module, functions[count]);
      const AddressRange joined{std::min(code.begin, next.begin), std::max(code.end, next.end)};
      if (next.begin > code.end + kMaxDistanceInBatch || !InOneSegment(module, joined)) break;
      code = joined;
    }
    if (const long result = MakeCodeWritable(code); result < 0) return result;
    rewrite(functions.first(count), code);
    ProtectCode(code);
    functions = functions.subspan(count);
  }
  SynchronizeCores();
  return 0;
}

class NativeEngine final : public Engine {
 public:
  NativeEngine() { WriteProbes(); }

  [[nodiscard]] std::string_view name() const override { return "native"; }
  [[nodiscard]] bool counts_for_free() const override { return true; }
  [[nodiscard]] bool follows_tail_calls() const override { return true; }

  void Install(Module& module) override {
    WriteBypasses(module);
    if (module.plan != nullptr) PlaceMovedCode(module);
    std::vector<FunctionId> functions(module.sleds.functions.size());
    std::iota(functions.begin(), functions.end(), module.first_function);
    std::erase_if(functions,
                  [&](FunctionId function) { return !InOneSegment(module, SledRange(module, function)); });
    installed_.resize(std::max<size_t>(installed_.size(), module.index + 1));
    installed_[module.index] = {.stub_offsets = std::vector(module.sleds.sleds.size(), kLeftAlone)};

    MapStubs(module);
    StubWriter writer(module.stubs, FastPathIsUsable());
    size_t patched = 0;
    // One pass over the code, after its pages have been copied: most of start-up is spent missing the cache.
    const long result =
        RewriteInBatches(module, functions, [&](std::span<const FunctionId> batch, AddressRange code) {
          PrepareForWriting(code.begin, code.end);
          for (const FunctionId function : batch)
            patched += InstallFunction(module, function, writer) ? 1 : 0;
        });
    writer.WriteUnwindTable();
    ProtectCode(module.stubs);
    RequireWritable(result, module.path);
    if (module.plan != nullptr) installed_[module.index].hook = WriteHooks(module);
    module.patched = true;
    if (patched < module.sleds.functions.size()) SwitchOffUnpatchedFunctions(module);
  }

  void Uninstall(Module& module) override {
    ReleaseMovedCode(module);
    const AddressRange stubs = std::exchange(module.stubs, {});
    if (stubs.begin == 0) return;
    ReleasePages(reinterpret_cast<void*>(stubs.begin), stubs.end - stubs.begin);
    installed_[module.index] = {};
  }

  [[nodiscard]] bool IsInstalled(const Module& module) const override {
    if (module.index >= installed_.size() || installed_[module.index].witness == kNoFunction) return true;
    if (const Hook* hook = installed_[module.index].hook) return IsInPlace(module, *hook);
    bool intact = true;
    ForEachSled(module, installed_[module.index].witness, [&](uintptr_t address, const SledCode& code) {
      // The jump's distance, or the call count's offset: the part of a sled that is the same in every tier.
      intact = intact && IsReadable(address) && IsReadable(address + kSledBytes - 1) &&
               std::equal(code.bytes.begin() + code.head, code.bytes.end(),
                          reinterpret_cast<const uint8_t*>(address + code.head));
    });
    return intact;
  }

  bool Repatch(const Module& module, std::span<const FunctionId> functions) override {
    if (module.index >= installed_.size() || installed_[module.index].witness == kNoFunction) return false;
    const long result =
        RewriteInBatches(module, functions, [&](std::span<const FunctionId> batch, AddressRange) {
          for (const FunctionId function : batch) ForEachSled(module, function, SwapHead);
        });
    if (result < 0) {
      WarnLater({"cannot make code writable any more, so the overhead target may be missed: ",
                 ErrorText(result), kUnwritableRemedy});
    }
    return result == 0;
  }

  void RunProbe(Tier tier, unsigned calls) override {
    void (*const probe)() = tier == Tier::kTimed ? timed_probe_ : counted_probe_;
    for (unsigned i = 0; i < calls; ++i) probe();
  }

 private:
  static constexpr uint32_t kLeftAlone = UINT32_MAX;

  struct Installation {
    std::vector<uint32_t> stub_offsets;  // One for each sled.
    FunctionId witness = kNoFunction;    // A function that has been patched.
    const Hook* hook = nullptr;          // One that has been written, if the sleds lie in moved code.
  };

  template <typename Visit>
  void ForEachSled(const Module& module, FunctionId function, Visit visit) const {
    const SledFunction& sleds = SledsOf(module, function);
    const Tier tier = Functions()[function].tier;
    // The entry comes last, so that a promoted function does not start a frame that it cannot end.
    for (uint32_t sled = sleds.first_sled + sleds.sled_count; sled-- > sleds.first_sled;) {
      const uint32_t offset = installed_[module.index].stub_offsets[sled];
      if (offset == kLeftAlone) continue;
      const SledSite site = SiteOf(module, function, sled);
      visit(site.address, EncodeSled(site, tier, module.stubs.begin + offset));
    }
  }

  static void MapStubs(Module& module) {
    size_t bytes = StubWriter::FixedBytes();
    for (const Sled& sled : module.sleds.sleds)
      bytes += StubWriter::MaxBytes({SledBase(module) + sled.address, sled.kind});
    module.stubs = MapWithinReach(CodeWithSleds(module), bytes);
    if (module.stubs.begin == 0)
      throw Error("no free addresses within 2 GiB of " + module.path + "; raise `ulimit -v`");
    RequireWritable(MakeCodeWritable(module.stubs), module.path);
    PrepareForWriting(module.stubs.begin, module.stubs.end);
  }

  bool InstallFunction(const Module& module, FunctionId function, StubWriter& writer) {
    const SledFunction& sleds = SledsOf(module, function);
    const auto indices = std::views::iota(sleds.first_sled, sleds.first_sled + sleds.sled_count);
    if (!std::ranges::all_of(indices,
                             [&](uint32_t sled) { return IsPatchable(SiteOf(module, function, sled)); }))
      return false;
    Installation& installation = installed_[module.index];
    for (const uint32_t sled : indices) {
      const SledSite site = SiteOf(module, function, sled);
      if (!PrecedesConditionalJump(site))
        installation.stub_offsets[sled] = writer.Add(site) - module.stubs.begin;
    }
    ForEachSled(module, function, WriteSled);
    installation.witness = function;
    return true;
  }

  void SwitchOffUnpatchedFunctions(const Module& module) const {
    size_t count = 0;
    for (size_t i = 0; i < module.sleds.functions.size(); ++i) {
      if (installed_[module.index].stub_offsets[module.sleds.functions[i].first_sled] != kLeftAlone) continue;
      FunctionsOf(module)[i].tier = FunctionsOf(module)[i].highest_tier = Tier::kOff;
      ++count;
    }
    WarnLater({module.path, ": ", std::to_string(count),
               " functions are not profiled, because a debugger or XRAY_OPTIONS has changed their sleds"});
  }

  // Two empty functions, with the very sleds and stubs that the program's functions get.
  void WriteProbes() {
    constexpr size_t kProbeBytes = 64;
    const auto page = reinterpret_cast<uintptr_t>(ReservePages(PageSize()));
    if (page == 0) throw Error(kOutOfMemory);
    StubWriter writer({page + 2 * kProbeBytes, page + PageSize()}, FastPathIsUsable());
    const auto write_probe = [&](uintptr_t address, Tier tier) {
      for (const SledSite site : {SledSite{address, SledKind::kEntry, kProbeFunction},
                                  SledSite{address + kSledBytes + 1, SledKind::kExit, kProbeFunction}}) {
        WriteSled(site.address, EncodeSled(site, tier, writer.Add(site)));
      }
      constexpr uint8_t kNop = 0x90;
      *reinterpret_cast<uint8_t*>(address + kSledBytes) = kNop;
      return reinterpret_cast<void (*)()>(address);
    };
    timed_probe_ = write_probe(page, Tier::kTimed);
    counted_probe_ = write_probe(page + kProbeBytes, Tier::kCounted);
    RequireWritable(MakeCodeWritable({page, page + PageSize()}), "FLIP");
    ProtectCode({page, page + PageSize()});
  }

  std::vector<Installation> installed_;  // By module index.
  void (*timed_probe_)() = nullptr;
  void (*counted_probe_)() = nullptr;
};

}  // namespace

std::unique_ptr<Engine> MakeNativeEngine() { return std::make_unique<NativeEngine>(); }

}  // namespace flip::runtime
