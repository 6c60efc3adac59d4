// Single-steps calls and tail calls, and unwinds from a signal handler at every instruction.

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <ucontext.h>
#include <unwind.h>

#define NO_SLEDS __attribute__((xray_never_instrument, noinline))

namespace {

volatile int sink;
volatile bool stepping;
void* wanted_frame;
long broken;
long outside_modules;
long destroyed;
long steps_until_throw = -1;

struct Guard {
  NO_SLEDS ~Guard() { ++destroyed; }
};

NO_SLEDS _Unwind_Reason_Code look_for_frame(_Unwind_Context* context, void* found) {
  if (reinterpret_cast<void*>(_Unwind_GetCFA(context)) == wanted_frame) *static_cast<bool*>(found) = true;
  return _URC_NO_REASON;
}

NO_SLEDS void on_step(int, siginfo_t*, void* context) {
  greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  if (!stepping) {
    registers[REG_EFL] &= ~0x100;
    return;
  }
  bool found = false;
  _Unwind_Backtrace(look_for_frame, &found);
  if (!found) ++broken;
  Dl_info module;
  if (dladdr(reinterpret_cast<void*>(registers[REG_RIP]), &module)) return;
  ++outside_modules;
  if (steps_until_throw-- == 0) throw 1;
}

}  // namespace

__attribute__((noinline)) void leaf() { sink = 2; }
__attribute__((noinline)) void tail() { leaf(); }
void (*volatile traced)() = tail;

NO_SLEDS void step_through() {
  const Guard guard;
  wanted_frame = __builtin_dwarf_cfa();
  stepping = true;
  __asm__ volatile("pushfq; orq $0x100, (%%rsp); popfq" ::: "cc", "memory");
  traced();
  stepping = false;
}

NO_SLEDS int main() {
  struct sigaction action = {};
  action.sa_sigaction = on_step;
  action.sa_flags = SA_SIGINFO | SA_NODEFER;
  sigaction(SIGTRAP, &action, nullptr);
  long rounds = 3;
  for (int i = 0; i < rounds; ++i) step_through();
  fprintf(stderr, "fact steps_outside_modules %ld\n", outside_modules);
  for (long step = 0, steps = outside_modules / rounds; step < steps; ++step, ++rounds) {
    steps_until_throw = step;
    try {
      step_through();
    } catch (int) {
      stepping = false;
    }
  }
  printf("%ld broken backtraces, %ld lost destructors\n", broken, rounds - destroyed);
}
