#include "runtime/services/metrics/event_ring.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>

#include "runtime/os/system.h"

namespace flip::runtime {

bool EventRing::Attach(long descriptor) {
  if (page_ != nullptr) return Syscall(SYS_ioctl, descriptor, PERF_EVENT_IOC_SET_OUTPUT, descriptor_) == 0;
  const long address =
      Syscall(SYS_mmap, nullptr, PageSize() + kBytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (address < 0) return false;
  descriptor_ = descriptor;
  words_ = reinterpret_cast<const uint64_t*>(address + PageSize());
  page_ = reinterpret_cast<perf_event_mmap_page*>(address);
  page_->data_tail = 0;  // A later page fault would be charged to the program.
  return true;
}

void EventRing::Unmap() {
  if (perf_event_mmap_page* page = page_) {
    page_ = nullptr;
    Syscall(SYS_munmap, page, PageSize() + kBytes);
  }
}

uint64_t EventRing::Head() const { return __atomic_load_n(&page_->data_head, __ATOMIC_ACQUIRE); }

uint64_t EventRing::WordAt(uint64_t position) const { return words_[position % kBytes / sizeof(uint64_t)]; }

bool EventRing::empty() const { return page_ == nullptr || Head() == page_->data_tail; }

void EventRing::Clear() {
  if (!empty()) __atomic_store_n(&page_->data_tail, Head(), __ATOMIC_RELEASE);
}

bool EventRing::Take(EventSample& sample, StackCopy& copy) {
  for (bool found = false; !empty();) {
    const uint64_t begin = page_->data_tail;
    uint64_t position = begin;
    const auto next = [&] { return WordAt((position += sizeof(uint64_t)) - sizeof(uint64_t)); };
    const auto header = std::bit_cast<perf_event_header>(next());
    sample.counter_id = next();
    if (header.type == PERF_RECORD_SAMPLE && next() == PERF_SAMPLE_REGS_ABI_64) {
      // In the order of MetricPlan::kSampledRegisters.
      sample.registers.fp = next();
      sample.registers.link = kIsX86_64 ? 0 : next();
      sample.registers.sp = next();
      sample.registers.pc = next();
      const uint64_t room = next();
      const uint64_t bytes = room > 0 ? WordAt(position + room) : 0;
      const size_t words = std::min<size_t>(bytes / sizeof(uintptr_t), copy.size());
      for (size_t i = 0; i < words; ++i) copy[i] = next();
      sample.stack = {copy.data(), words};
      found = true;
    }
    __atomic_store_n(&page_->data_tail, begin + header.size, __ATOMIC_RELEASE);
    if (found) return true;
  }
  return false;
}

}  // namespace flip::runtime
