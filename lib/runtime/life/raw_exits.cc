#include "runtime/life/raw_exits.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>
#include <vector>

#include "runtime/life/other_runtimes.h"
#include "runtime/life/process_events.h"
#include "runtime/modules/registry.h"
#include "runtime/os/system.h"
#include "runtime/patch/code_pages.h"

namespace flip::runtime {

#if defined(__x86_64__)

// In raw_exit_x86_64.S, which calls the two functions below.
extern "C" void flip_raw_exit();
extern "C" void flip_raw_exit_group();

extern "C" bool flip_has_stepped_aside() { return HasSteppedAside(); }

extern "C" void flip_before_raw_exit(long number) {
  number == SYS_exit ? BeforeRawThreadExit() : SaveAtExit();
}

namespace {

using namespace std::string_view_literals;

constexpr size_t kCallBytes = 5;
constexpr std::string_view kSyscall = "\x0f\x05";

struct RawExit {
  std::string_view load;  // mov $NUMBER, %eax
  void (*stand_in)();
};
constexpr std::array kRawExits = {RawExit{"\xb8\x3c\0\0\0"sv, flip_raw_exit},
                                  RawExit{"\xb8\xe7\0\0\0"sv, flip_raw_exit_group}};

// Whether `code` is `syscall`, perhaps after one instruction that loads the status.
bool MakesSystemCall(std::string_view code) {
  if (code.starts_with(kSyscall)) return true;
  if (code.starts_with('\x48')) code.remove_prefix(1);  // The 64-bit forms.
  if (code.size() < kCallBytes + kSyscall.size()) return false;
  const bool is_between_registers =
      "\x31\x63\x89"sv.find(code[0]) != std::string_view::npos && (code[1] & 0xc0) == 0xc0;
  return (is_between_registers && code.substr(2).starts_with(kSyscall)) ||
         (code[0] == '\xbf' && code.substr(kCallBytes).starts_with(kSyscall));
}

// Reading all of every library would cost more than the rest of start-up.
bool IsWorthSearching(const Module& module) {
  return module.index == 0 || !module.sleds.functions.empty() || IsGo(module) || IsSanitizer(module);
}

struct Site {
  uintptr_t address;
  size_t kind;
};

// The compiler vectorises this, so that most code is passed over at the speed of memory.
constexpr size_t kBlockBytes = 256;
bool BlockHasSystemCall(const char* block) {
  unsigned char found = 0;
  for (size_t i = 0; i < kBlockBytes; ++i)
    found |= static_cast<int>(block[i] == kSyscall[0]) & static_cast<int>(block[i + 1] == kSyscall[1]);
  return found != 0;
}

std::vector<Site> FindSites(const Module& module) {
  std::vector<Site> sites;
  const ElfSection section = module.image->FindSection(".text").value_or(ElfSection{});
  const std::string_view text(reinterpret_cast<const char*>(module.bias + section.address),
                              section.bytes.size());
  for (size_t block = 0; block < text.size(); block += kBlockBytes) {
    if (block + kBlockBytes < text.size() && !BlockHasSystemCall(&text[block])) continue;
    const size_t end = std::min(block + kBlockBytes, text.size());
    for (size_t at = block - std::min(block, 2 * kCallBytes); at < end; ++at) {
      for (size_t kind = 0; kind < kRawExits.size(); ++kind) {
        if (text.substr(at).starts_with(kRawExits[kind].load) &&
            MakesSystemCall(text.substr(at + kCallBytes)))
          sites.push_back({reinterpret_cast<uintptr_t>(&text[at]), kind});
      }
    }
  }
  return sites;
}

struct [[gnu::packed]] FarJump {
  std::array<uint8_t, 6> jump = {0xff, 0x25, 0, 0, 0, 0};  // jmp *0(%rip)
  void (*target)();
};

void HookModule(const Module& module) {
  if (!module.image || !IsWorthSearching(module)) return;
  const std::vector<Site> sites = FindSites(module);
  if (sites.empty()) return;
  const AddressRange page = MapWithinReach(module.extent, PageSize());
  if (page.begin == 0) return;
  auto* jumps = reinterpret_cast<FarJump*>(page.begin);
  std::ranges::transform(kRawExits, jumps,
                         [](const RawExit& exit) { return FarJump{.target = exit.stand_in}; });
  if (ProtectCode(page) < 0) return;
  for (const Site& site : sites) {
    const AddressRange code{site.address, site.address + kCallBytes};
    if (MakeCodeWritable(code) < 0) return;
    constexpr uint8_t kCall = 0xe8;
    const auto distance = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(&jumps[site.kind]) - code.end);
    *reinterpret_cast<uint8_t*>(code.begin) = kCall;
    std::memcpy(reinterpret_cast<void*>(code.begin + 1), &distance, sizeof distance);
    ProtectCode(code);
  }
}

}  // namespace

void HookRawExits() {
  static constinit uint64_t hooked_generation = 0;
  for (const Module* module : Modules()) {
    if (module->loaded && module->load_generation > hooked_generation) HookModule(*module);
  }
  hooked_generation = ModuleGeneration();
}

#else

void HookRawExits() {}

#endif

}  // namespace flip::runtime
