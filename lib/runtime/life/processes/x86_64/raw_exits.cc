#include "runtime/life/processes/raw_exits.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "runtime/life/other_runtimes.h"
#include "runtime/life/processes/process_events.h"
#include "runtime/modules/registry.h"
#include "runtime/os/system.h"
#include "runtime/patch/code_pages.h"

namespace flip::runtime {

// In raw_exit.S, which uses the two below.
extern "C" void flip_raw_exit();

extern "C" const std::atomic<bool>* const flip_has_stepped_aside = &has_stepped_aside;

extern "C" void flip_before_raw_exit(long number) {
  number == SYS_exit ? BeforeRawThreadExit() : SaveAtExit();
}

namespace {

using namespace std::string_view_literals;

constexpr size_t kJumpBytes = 5;
constexpr std::string_view kSyscall = "\x0f\x05";
constexpr std::array kLoads = {"\xb8\x3c\0\0\0"sv, "\xb8\xe7\0\0\0"sv};  // mov $NUMBER, %eax

// The length of what comes before `syscall`, if that is at most one instruction, which loads the status.
std::optional<size_t> BytesBeforeSystemCall(std::string_view code) {
  if (code.starts_with(kSyscall)) return 0;
  const size_t prefix = code.starts_with('\x48') ? 1 : 0;  // The 64-bit forms.
  code.remove_prefix(prefix);
  if (code.size() < kJumpBytes + kSyscall.size()) return std::nullopt;
  const bool is_between_registers =
      "\x31\x63\x89"sv.find(code[0]) != std::string_view::npos && (code[1] & 0xc0) == 0xc0;
  if (is_between_registers && code.substr(2).starts_with(kSyscall)) return prefix + 2;
  if (prefix == 0 && code[0] == '\xbf' && code.substr(kJumpBytes).starts_with(kSyscall)) return kJumpBytes;
  return std::nullopt;
}

// Reading all of every library would cost more than the rest of start-up.
bool IsWorthSearching(const Module& module) {
  return module.index == 0 || !module.sleds.functions.empty() || IsGo(module) || IsSanitizer(module);
}

using Site = std::string_view;  // From the load of the number up to `syscall`.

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
    for (size_t at = block - std::min(block, 2 * kJumpBytes); at < end; ++at) {
      if (std::ranges::find(kLoads, text.substr(at, kJumpBytes)) == kLoads.end()) continue;
      if (!sites.empty() && sites.back().data() >= &text[at]) continue;  // The blocks overlap.
      if (const std::optional<size_t> more = BytesBeforeSystemCall(text.substr(at + kJumpBytes)))
        sites.push_back(text.substr(at, kJumpBytes + *more));
    }
  }
  return sites;
}

// Nothing here touches the stack, which a thread may have given away just before its exit.
struct [[gnu::packed]] Detour {
  explicit Detour(Site site) : system_call(site.data() + site.size()) {
    constexpr char kNop = '\x90';
    moved.fill(kNop);
    std::ranges::copy(site, moved.begin());
  }

  std::array<char, 2 * kJumpBytes> moved;
  std::array<uint8_t, 2> load = {0x48, 0xb9};  // movabs $system_call, %rcx
  const char* system_call;
  std::array<uint8_t, 6> jump = {0xff, 0x25, 0, 0, 0, 0};  // jmp *0(%rip)
  void (*target)() = flip_raw_exit;
};

void HookModule(const Module& module) {
  if (!module.image || !IsWorthSearching(module)) return;
  const std::vector<Site> sites = FindSites(module);
  if (sites.empty()) return;
  const size_t bytes = (sites.size() * sizeof(Detour) + PageSize() - 1) & -PageSize();
  const AddressRange pages = MapWithinReach(module.extent, bytes);
  if (pages.begin == 0) return;
  auto* detour = reinterpret_cast<Detour*>(pages.begin);
  std::uninitialized_copy(sites.begin(), sites.end(), detour);
  if (ProtectCode(pages) < 0) return;
  for (const Site site : sites) {
    const auto begin = reinterpret_cast<uintptr_t>(site.data());
    const AddressRange code{begin, begin + kJumpBytes};
    if (MakeCodeWritable(code) < 0) return;
    constexpr uint8_t kJump = 0xe9;
    const auto distance = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(detour++) - code.end);
    *reinterpret_cast<uint8_t*>(code.begin) = kJump;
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

}  // namespace flip::runtime
