#include "runtime/control/next_calls.h"

#include <algorithm>
#include <functional>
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

NextCalls::NextCalls(const uint64_t* calls) : calls_(calls) {
  // The outer a function is, the more samples have had it on the stack.
  std::array<FunctionId, 8> outermost{};
  const std::span<const Function> functions = Functions();
  const auto samples = [&](FunctionId id) { return id == kProbeFunction ? 0 : functions[id].samples.load(); };
  for (FunctionId id = kFirstSledFunction; id < functions.size(); ++id) {
    if (samples(id) <= samples(outermost.back()) || calls[id] == 0) continue;
    outermost.back() = id;
    std::ranges::sort(outermost, std::greater(), samples);
  }
  size_t searched = 0;
  for (const FunctionId running : outermost) {
    if (running != kProbeFunction) AddCalleesOf(running);
    while (searched < size_) AddCalleesOf(functions_[searched++]);
  }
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
