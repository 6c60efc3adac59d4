// Rarer ways to use signals, their stacks, and to end.
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <fcntl.h>
#include <mqueue.h>
#include <semaphore.h>
#include <setjmp.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "common.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

enum { kStackBytes = 128 * 1024 };

static int number;
static sigjmp_buf escape;
static char* volatile handlers_frame;

TRACED void leaf(void) { spin(10); }

TRACED void work(void) {
  for (int i = 0; i < 100000; ++i) leaf();
}

UNTRACED static void note_frame(int signal_number) { handlers_frame = __builtin_frame_address(0); }

UNTRACED static void raise_again(int signal_number) {
  sigset(signal_number, SIG_DFL);
  raise(signal_number);
}

UNTRACED static void dies(void) { kill(getpid(), number); }

UNTRACED static void dies_after_sigset(void) {
  printf("%d\n", sigset(number, raise_again) == SIG_DFL);
  printf("%d\n", sigset(number, SIG_HOLD) == raise_again);
  printf("%d\n", sigset(number, raise_again) == SIG_HOLD);
  printf("%d\n", ssignal(SIGHUP, SIG_DFL) == SIG_DFL);
  fflush(stdout);
  dies();
}

UNTRACED static void dies_after_reset(void) {
  handle(number, note_frame, SA_RESETHAND);
  dies();
  dies();
}

UNTRACED static void overflow(void) {
  volatile char frame[1 << 16];
  frame[0] = 1;
  overflow();
  frame[1] = frame[0];
}

// As in every program of gfortran's.
UNTRACED static void overflows_with_a_handler_but_no_stack(void) {
  handle(SIGSEGV, raise_again, 0);
  REQUIRE(setrlimit(RLIMIT_STACK, &(struct rlimit){1 << 20, 1 << 20}) == 0);
  overflow();
}

static char* volatile page;

UNTRACED static void open_page(int signal_number) {
  note_frame(signal_number);
  mprotect(page, 1, PROT_READ | PROT_WRITE);
}

UNTRACED static int handler_ran_near(const char* address) {
  return labs(handlers_frame - address) < kStackBytes;
}

UNTRACED static void resumes_after_a_fault(void) {
  page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  handle(SIGSEGV, open_page, 0);
  double in_register = number / 4.0;
  __asm__ volatile("movb $1, (%1)" : "+x"(in_register) : "r"(page) : "memory");
  printf("%g, on own stack %d\n", in_register, handler_ran_near(__builtin_frame_address(0)));
}

UNTRACED static void* raise_without_a_stack(void* unused) {
  raise(SIGUSR1);
  printf("on own stack %d\n", handler_ran_near(__builtin_frame_address(0)));
  return NULL;
}

UNTRACED static void reuses_its_signal_stack(void) {
  static char stack[kStackBytes];
  static const char zeros[kStackBytes];
  use_signal_stack(stack, sizeof stack);
  handle(SIGUSR1, note_frame, SA_ONSTACK);
  join(start_thread(raise_without_a_stack, NULL));
  for (int round = 0; round < 2; ++round) {
    memset(stack, 0, sizeof stack);
    burn_ms(30);
    printf("untouched %d\n", memcmp(stack, zeros, sizeof stack) == 0);
    raise(SIGUSR1);
    printf("on signal stack %d\n", handlers_frame > stack && handlers_frame < stack + sizeof stack);
  }
}

UNTRACED static void jump_out(int signal_number) {
  stack_t stack;
  sigaltstack(NULL, &stack);
  siglongjmp(escape, 1 + stack.ss_flags);
}

UNTRACED __attribute__((noinline)) static void catch_jumps(void) {
  for (volatile int i = 0; i < 3; ++i) {
    const int flags = sigsetjmp(escape, 1);
    if (flags == 0) raise(SIGUSR1);
    printf("flags %d\n", flags - 1);
  }
}

// With _FORTIFY_SOURCE, a jump to a lower address is allowed only from the signal stack.
UNTRACED static void jumps_down_from_its_signal_stack(void) {
  char stack[kStackBytes];
  use_signal_stack(stack, sizeof stack);
  handle(SIGUSR1, jump_out, SA_ONSTACK);
  catch_jumps();
  REQUIRE(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
}

UNTRACED static void exits_by_instruction(void) { __asm__ volatile("mov $231, %eax; mov $5, %edi; syscall"); }

UNTRACED static void ends_its_thread_by_instruction(void) {
  __asm__ volatile("syscall" : : "a"(SYS_exit), "D"(5));
}

int arch_prctl(int code, void* address);

UNTRACED static void work_with_own_gs(int (*set_base)(int, void*)) {
  static long words[1 << 16] = {42};
  static const long zeros[(1 << 16) - 1];
  static char stack[kStackBytes];
  use_signal_stack(stack, sizeof stack);
  handle(SIGUSR1, note_frame, SA_ONSTACK);
  REQUIRE(set_base(ARCH_SET_GS, words) == 0);
  work();
  long first;
  __asm__ volatile("movq %%gs:0, %0" : "=r"(first));
  printf("%ld, untouched %d\n", first, memcmp(words + 1, zeros, sizeof zeros) == 0);
  raise(SIGUSR1);
  printf("on signal stack %d\n", handlers_frame > stack && handlers_frame < stack + sizeof stack);
  printf("%d\n", sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL));
}

UNTRACED static int raw_arch_prctl(int code, void* address) { return syscall(SYS_arch_prctl, code, address); }
UNTRACED static void takes_gs(void) { work_with_own_gs(arch_prctl); }
UNTRACED static void takes_gs_through_syscall(void) { work_with_own_gs(raw_arch_prctl); }

static sem_t notified;

UNTRACED static void on_message(union sigval value) {
  leaf();
  sem_post(&notified);
}

UNTRACED static void is_notified_of_a_message(void) {
  char name[32];
  snprintf(name, sizeof name, "/flip-test-%d", getpid());
  const mqd_t queue =
      mq_open(name, O_RDWR | O_CREAT, 0600, &(struct mq_attr){.mq_maxmsg = 1, .mq_msgsize = 1});
  REQUIRE(queue >= 0 && mq_unlink(name) == 0 && sem_init(&notified, 0, 0) == 0);
  REQUIRE(mq_notify(queue, &(struct sigevent){.sigev_notify = SIGEV_THREAD,
                                              .sigev_notify_function = on_message}) == 0);
  REQUIRE(mq_send(queue, "", 1, 0) == 0);
  sem_wait(&notified);
}

int main(int argc, char** argv) {
  number = argc > 2 ? atoi(argv[2]) : 1;
  work();
  CASE(dies)
  CASE(dies_after_sigset)
  CASE(dies_after_reset)
  CASE(overflows_with_a_handler_but_no_stack)
  CASE(resumes_after_a_fault)
  CASE(reuses_its_signal_stack)
  CASE(jumps_down_from_its_signal_stack)
  CASE(exits_by_instruction)
  CASE(ends_its_thread_by_instruction)
  CASE(takes_gs)
  CASE(takes_gs_through_syscall)
  CASE(is_notified_of_a_message)
  return 1;
}
