#include "runtime/services/tool/safety.h"

#include <algorithm>
#include <array>

namespace flip::runtime {
namespace {

constinit std::array<FunctionKey, 32> allocator{};
constinit size_t allocator_size = 0;

}  // namespace

void AddAllocatorFunction(FunctionKey function) {
  if (allocator_size < allocator.size()) allocator[allocator_size++] = function;
}

bool IsAllocatorFunction(FunctionKey function) {
  const std::span<const FunctionKey> functions = std::span(allocator).first(allocator_size);
  return std::ranges::find(functions, function) != functions.end();
}

bool MayCallLibc(const Stack& stack) {
  return !stack.in_signal_handler &&
         (allocator_size == 0 ||
          std::ranges::none_of(stack.frames, IsAllocatorFunction, &StackFrame::function));
}

}  // namespace flip::runtime
