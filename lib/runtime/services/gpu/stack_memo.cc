#include "runtime/services/gpu/stack_memo.h"

#include <algorithm>
#include <span>

namespace flip::runtime::gpu {

Site* StackMemo::Find(uint64_t key) const {
  for (const Entry& entry : std::span(entries_).subspan(key % kSets, kWays)) {
    if (entry.site == nullptr) break;
    if (entry.key == key && std::ranges::all_of(std::span(words_).subspan(entry.first_word, entry.words),
                                                [](const Word& word) { return *word.address == word.value; }))
      return entry.site;
  }
  return nullptr;
}

void StackMemo::Remember(uint64_t key, const Recorder& recorder, const Registers& caller, Site& site) {
  // Only there does a return address lie at a known place in its frame.
  if (kPushedByCall == 0 || !recorder.stack().Contains(caller.sp)) return;
  const Stack stack = recorder.unwinder().Walk(
      {.registers = caller, .pc_is_return_address = true, .own_stack = recorder.stack()});
  if (stack.end == Stack::End::kTooDeep || stack.in_signal_handler) return;
  if (used_words_ + stack.frames.size() > words_.size()) {
    entries_ = {};
    used_words_ = 0;
  }
  const uint32_t first_word = used_words_;
  for (const StackFrame& frame : stack.frames) {
    if (!recorder.stack().Contains(frame.cfa - kPushedByCall)) continue;
    const auto* address = reinterpret_cast<const uintptr_t*>(frame.cfa - kPushedByCall);
    words_[used_words_++] = {address, *address};
  }
  const std::span<Entry> ways = std::span(entries_).subspan(key % kSets, kWays);
  const auto free = std::ranges::find(ways, nullptr, &Entry::site);
  Entry& entry = free != ways.end() ? *free : ways[Scatter(evictions_++) % kWays];
  entry = {key, &site, first_word, used_words_ - first_word};
}

}  // namespace flip::runtime::gpu
