#include "runtime/control/next_calls.h"

#include <algorithm>
#include <optional>
#include <span>

#include "runtime/arch/cpu.h"

namespace flip::runtime {
namespace {

// From its start to that of the next function with sleds, or else to its last sled.
std::span<const std::byte> CodeOf(const Module& module, size_t index) {
  constexpr uint32_t kMaxBytes = 32 << 10;
  const std::vector<SledFunction>& functions = module.sleds.functions;
  const uint32_t begin = functions[index].address;
  const uint32_t end = index + 1 < functions.size() ? functions[index + 1].address
                                                    : module.sleds.SledsOf(functions[index]).back().address;
  return module.image->CodeAt(begin, std::min(end - begin, kMaxBytes));
}

// How far the direct call or jump at the start of `code` leads, if it looks like one.
std::optional<int64_t> DistanceOfCall(std::span<const std::byte> code) {
  constexpr size_t kCallBytes = kIsX86_64 ? 5 : 4;
  if (code.size() < kCallBytes) return std::nullopt;
  int32_t word = 0;
  __builtin_memcpy(&word, code.data() + kCallBytes - sizeof word, sizeof word);
  if constexpr (kIsX86_64) {
    const bool is_call = code[0] == std::byte{0xe8} || code[0] == std::byte{0xe9};
    return is_call ? std::optional(int64_t{word} + kCallBytes) : std::nullopt;
  }
  const bool is_branch = (word >> 26 & 0b11111) == 0b00101;
  return is_branch ? std::optional<int64_t>((word << 6) >> 4) : std::nullopt;
}

}  // namespace

NextCalls::NextCalls(ThreadState& thread) : calls_(thread.calls()) {
  // It stands in for the first thread's outermost function, if this is another thread.
  const std::span<const Function> with_sleds = Functions().subspan(kFirstSledFunction);
  const auto most_sampled = std::ranges::max_element(
      with_sleds, {}, [](const Function& function) { return function.samples.load(); });
  constexpr size_t kOutermost = 8;
  const std::span<const Recorder::Frame> frames = thread.recorder.open_frames();
  for (const Recorder::Frame& frame : frames.first(std::min(frames.size(), kOutermost))) {
    if (!frame.is_label()) AddAllBelow(frame.timing->function);
  }
  if (most_sampled != with_sleds.end()) AddAllBelow(kFirstSledFunction + (most_sampled - with_sleds.begin()));
}

void NextCalls::AddAllBelow(FunctionId running) {
  size_t searched = size_;
  AddCalleesOf(running);
  while (searched < size_) AddCalleesOf(functions_[searched++]);
}

bool NextCalls::Contains(FunctionId function) const {
  return std::ranges::count(std::span(functions_).first(size_), function) > 0;
}

// No instruction is decoded. Bytes that only look like a call hardly ever lead to the start of a function.
void NextCalls::AddCalleesOf(FunctionId caller) {
  const Module& module = *Modules()[format::ModuleOf(Functions()[caller].key)];
  if (!module.loaded || !module.image || module.plan != nullptr) return;
  const size_t index = caller - module.first_function;
  const std::span<const std::byte> code = CodeOf(module, index);
  for (size_t offset = 0; offset < code.size() && size_ < kMaxFunctions; offset += kIsX86_64 ? 1 : 4) {
    const std::optional<int64_t> distance = DistanceOfCall(code.subspan(offset));
    if (!distance) continue;
    const FunctionId callee = FunctionAt(module, module.sleds.functions[index].address + offset + *distance);
    if (callee != kNoFunction && calls_[callee] == 0 && !Contains(callee)) functions_[size_++] = callee;
  }
}

}  // namespace flip::runtime
