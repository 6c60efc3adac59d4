// Usage: awkward CASE. Built without sleds, with awkward_entries.S, -rdynamic and -fnon-call-exceptions.
#include <dlfcn.h>
#include <execinfo.h>
#include <ucontext.h>

#include "common.h"

using Function = long(long, long (*)(long));

static char** names;
static long destroyed;

struct Guard {
  ~Guard() { ++destroyed; }
};

TRACED long callback(long x) {
  asm volatile("");
  return x * 1000003;
}

static Function* Find(const char* name) {
  auto* function = reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
  REQUIRE(function != nullptr);
  return function;
}

static void call_each() {
  for (char** name = names; *name != nullptr; ++name) {
    Function* function = Find(*name);
    unsigned long sum = 0;
    for (long x = 0, rounds = rounds_or(1000); x < rounds; ++x) sum = sum * 31 + function(x, callback);
    printf("%s %lu\n", *name, sum);
  }
}

// The trap flag raises SIGTRAP after every instruction, until the thread is back in its caller.
extern "C" long step_through(long x, long (*callback)(long), Function* function);
extern "C" char return_from_stepped[];
static Function* stepped;
static long steps, steps_outside_modules, broken_backtraces, last_step;

static void OnStep(int, siginfo_t*, void* context) {
  greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  auto* pc = reinterpret_cast<void*>(registers[REG_RIP]);
  if (pc == return_from_stepped) {
    registers[REG_EFL] &= ~0x100;
    return;
  }
  Dl_info module;
  steps_outside_modules += dladdr(pc, &module) == 0;
  void* frames[32];
  const int count = backtrace(frames, 32);
  int at = 0;
  while (at < count && frames[at] != return_from_stepped) ++at;
  broken_backtraces += at == count;
  if (++steps == last_step) pthread_exit(nullptr);  // Unwinds as asynchronous cancellation does.
}

static void* Step(void*) {
  const Guard guard;
  step_through(1, callback, stepped);
  return &destroyed;
}

static void interrupt_everywhere() {
  struct sigaction action = {};
  action.sa_sigaction = OnStep;
  action.sa_flags = SA_SIGINFO;
  REQUIRE(sigaction(SIGTRAP, &action, nullptr) == 0);
  void* frame;
  backtrace(&frame, 1);  // Loads the unwinder.
  long threads = 0;
  for (char** name = names; *name != nullptr; ++name) {
    stepped = Find(*name);
    last_step = 0;
    do {
      steps = 0;
      ++last_step;
      ++threads;
    } while (join(start_thread(Step, nullptr)) == nullptr);
  }
  printf("%ld broken backtraces, %ld lost destructors\n", broken_backtraces, threads - destroyed);
  tell("steps_outside_modules", steps_outside_modules);
}

// Its first instruction faults, and it catches what the handler throws.
TRACED long load_or_default(const volatile long* address) {
  try {
    return *address + 1000;
  } catch (int fallback) {
    return fallback;
  }
}

TRACED long load(const volatile long* address) { return *address + 1000; }

static void throw_from_handler() {
  handle(SIGSEGV, [](int) { throw 7; }, SA_NODEFER);
  const volatile long* volatile nowhere = nullptr;
  long sum = 0;
  for (int i = 0; i < 10; ++i) {
    sum += load_or_default(nowhere);
    try {
      const Guard guard;
      sum += load(nowhere);
    } catch (int value) {
      sum += 100 * value;
    }
  }
  printf("%ld %ld\n", sum, destroyed);
}

TRACED long fail_sometimes(long x) {
  if (x % 3 == 0) throw x;
  return callback(x);
}

TRACED long pass_through(long x) {
  const Guard guard;
  return Find("calls_back_early")(x, fail_sometimes) + 1;
}

TRACED long catch_all(long x) {
  try {
    return pass_through(x);
  } catch (long thrown) {
    return -thrown;
  }
}

static void exceptions() {
  long sum = 0;
  for (long x = 0; x < 300; ++x) sum += catch_all(x);
  printf("%ld %ld\n", sum, destroyed);
}

TRACED void keep_busy() {
  Function* function = Find("keeps_flags");
  FOR_CPU_US(400000, for (long x = 0; x < 200000; ++x) function(x, callback))
}

int main(int argc, char** argv) {
  names = argv + 2;
  CASE(call_each)
  CASE(interrupt_everywhere)
  CASE(throw_from_handler)
  CASE(exceptions)
  CASE(keep_busy)
  return 1;
}
