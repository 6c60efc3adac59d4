#include "runtime/services/gpu/sites.h"

#include <algorithm>
#include <bit>

#include "runtime/record/threads/events.h"
#include "runtime/services/gpu/collector.h"
#include "runtime/services/gpu/gpu.h"

namespace flip::runtime::gpu {
namespace {

uint64_t Mix(uint64_t hash, uint64_t value) {
  const __uint128_t product = static_cast<__uint128_t>(hash ^ value) * 0x9e3779b97f4a7c15;
  return static_cast<uint64_t>(product >> 64) ^ static_cast<uint64_t>(product);
}

std::atomic<DeviceThread*>& SlotOf(const ThreadState& thread) {
  return thread.slot<std::atomic<DeviceThread*>>(gpu_service);
}

uint32_t SizeClassOf(const Work& work) { return std::bit_width(work.size); }

uint64_t MemoKey(const Recorder& recorder, const Work& work, const Registers& caller) {
  const uint64_t sort = uint64_t{work.device} << 32 | SizeClassOf(work) << 16 |
                        static_cast<uint32_t>(work.kind) << 1 | (work.blocks ? 1 : 0);
  // In three chains, which the processor works on side by side.
  const uint64_t place = Mix(Mix(caller.pc, 0), caller.sp);
  const uint64_t what = Mix(Mix(reinterpret_cast<uintptr_t>(work.name), 0) + Mix(sort, 2), work.identity);
  const uint64_t context =
      Mix(Mix(recorder.annotations().Key(), 1), ModuleGeneration() << 32 | recorder.current().node);
  return place + 3 * what + 5 * context;
}

bool IsInDriver(FunctionKey function) {
  if (format::IsMarker(function)) return false;
  const std::string& path = Modules()[format::ModuleOf(function)]->path;
  const std::string_view file = std::string_view(path).substr(path.rfind('/') + 1);
  return file.starts_with("libcuda.so") || file.starts_with("libcupti.so") ||
         file.starts_with("libflip-cupti.so") || file.starts_with("libomptarget.");
}

Site* SiteAt(NodeIndex node, const Work& work, DeviceThread& thread) {
  const char* name = work.name != nullptr ? work.name : work.name_of(work.identity);
  return FindOrAddSite(thread.sites,
                       {.name = &TheCollector().NameFor(name),
                        .graph = work.kind == WorkKind::kGraph ? work.identity : 0,
                        .node = node,
                        .device = work.device,
                        .kind = work.kind,
                        .size_class = SizeClassOf(work),
                        .flags = work.blocks ? uint32_t{format::kBlocks} : 0},
                       thread);
}

[[gnu::noinline]] Site* UnwindToSite(ThreadState& thread, DeviceThread& own, uint64_t key, const Work& work,
                                     const Registers& caller) {
  Recorder& recorder = thread.recorder;
  Site* site = nullptr;
  const bool has_run = OnLabelEvent(thread, caller.sp, [&](uint64_t) {
    const Node* node = recorder.FindNode(caller);
    while (node != nullptr && IsInDriver(node->function)) node = &recorder.tree()[node->parent];
    site = SiteAt(node != nullptr ? node->index : CallTree::kRoot, work, own);
    if (site != nullptr) own.memo.Remember(key, recorder, caller, *site);
    return true;
  });
  return has_run ? site : SiteAt(CallTree::kRoot, work, own);
}

}  // namespace

uint64_t Site::Key::Hash() const {
  return Mix(Mix(Mix(reinterpret_cast<uintptr_t>(name), 0), graph), PairKey(node, size_class));
}

Site* FindOrAddSite(Table<Site>& sites, const Site::Key& key, DeviceThread& thread) {
  const uint64_t hash = key.Hash();
  if (Site* known = sites.Find(hash, [&](const Site& site) { return site.key == key; })) return known;
  return sites.Add({.hash = hash, .next = nullptr, .key = key, .index = sites.size(), .thread = &thread});
}

void HostSample::AddTo(Table<IdleTally>& tallies) const {
  const uint64_t key = PairKey(node, 0);
  IdleTally* tally = tallies.Find(key);
  if (tally == nullptr) tally = tallies.Add({key, nullptr, node, 0, 0});
  if (tally == nullptr) return;
  tally->weight_ns += weight_ns;
  ++tally->samples;
}

DeviceThread* DeviceThreadOf(const ThreadState& thread) { return SlotOf(thread); }

DeviceThread* OwnDeviceThread(ThreadState& thread) {
  if (DeviceThread* own = SlotOf(thread)) return own;
  const BlockedSignals blocked;
  if (SlotOf(thread) == nullptr) SlotOf(thread) = ReserveArray<DeviceThread>(1);
  return SlotOf(thread);
}

void ForgetDeviceThread(ThreadState& thread) { SlotOf(thread) = nullptr; }

Site* SiteOf(ThreadState& thread, const Work& work, const Registers& caller) {
  DeviceThread* own = OwnDeviceThread(thread);
  if (own == nullptr) return nullptr;
  const uint64_t key = MemoKey(thread.recorder, work, caller);
  Site* site = own->memo.Find(key, caller);
  return site != nullptr ? site : UnwindToSite(thread, *own, key, work, caller);
}

}  // namespace flip::runtime::gpu
