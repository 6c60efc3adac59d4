#include "base/names/large_stack.h"

#include <sys/mman.h>

#include <cstddef>
#include <exception>
#include <new>

// Calls function(argument) on the stack that ends at `top`. Sanitizers intercept swapcontext(), and complain.
extern "C" void flip_call_on_stack(void* argument, void (*function)(void*), void* top);

asm(R"(
    .pushsection .text
    .p2align 4
    .globl flip_call_on_stack
    .hidden flip_call_on_stack
    .type flip_call_on_stack, %function
flip_call_on_stack:
    .cfi_startproc)"
#if defined(__x86_64__)
    R"(
    pushq %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    movq %rsp, %rbp
    .cfi_def_cfa_register %rbp
    movq %rdx, %rsp
    call *%rsi
    leave
    .cfi_def_cfa %rsp, 8)"
#else
    R"(
    stp x29, x30, [sp, -16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    mov x29, sp
    .cfi_def_cfa_register x29
    mov sp, x2
    blr x1
    mov sp, x29
    ldp x29, x30, [sp], 16
    .cfi_def_cfa sp, 0
    .cfi_restore x29
    .cfi_restore x30)"
#endif
    R"(
    ret
    .cfi_endproc
    .size flip_call_on_stack, . - flip_call_on_stack
    .popsection)");

namespace flip {
namespace {

constexpr size_t kStackBytes = size_t{8} << 20;

struct Call {
  const std::function<void()>& work;
  std::exception_ptr error;
};

void Perform(void* argument) {
  Call& call = *static_cast<Call*>(argument);
  try {
    call.work();
  } catch (...) {
    call.error = std::current_exception();
  }
}

}  // namespace

void OnLargeStack(const std::function<void()>& work) {
  void* stack = mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
  if (stack == MAP_FAILED) throw std::bad_alloc();
  Call call{.work = work, .error = nullptr};
  flip_call_on_stack(&call, Perform, static_cast<char*>(stack) + kStackBytes);
  munmap(stack, kStackBytes);
  if (call.error) std::rethrow_exception(call.error);
}

}  // namespace flip
