// A tool that ends the process if FLIP breaks a promise, and does all that a tool may do to registers, errno
// and the stack. Its argument is a directory, in which each process leaves `PID.counts`, and perhaps
// `PID.events`.
#define _GNU_SOURCE
#include <fenv.h>
#include <flip/tool.h>
#include <linux/membarrier.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "common.h"

enum { kMaxRegions = 4096, kStackUse = 200000 };

struct Thread {
  struct flip_tool_region** open;
  uint32_t depth;
  uint32_t capacity;
};

static const char* directory;
static FILE* events;
static struct flip_tool_region* regions[kMaxRegions];
static atomic_long enters[kMaxRegions];
static atomic_long exits[kMaxRegions];
static atomic_int threads;
static int has_ended;
static pid_t pid;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static __thread __attribute__((tls_model("initial-exec"))) int inside;

static void spoil_registers(void) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx")) __asm__ volatile("vzeroall");
  if (__builtin_cpu_supports("avx512f"))
    __asm__ volatile("vpxord %zmm16, %zmm16, %zmm16; kxnorw %k1, %k1, %k1");
  // All eight x87 registers must be free.
  __asm__ volatile(".rept 8; fld1; .endr; .rept 8; fstp %%st; .endr" ::: "memory");
#endif
  REQUIRE(fetestexcept(FE_INVALID) == 0 && fegetround() != FE_DOWNWARD && fegetexcept() == 0);
  fesetround(FE_UPWARD);
  feraiseexcept(FE_DIVBYZERO | FE_INEXACT);
  errno = EDOM;
}

// The lock shows a fork that comes while another thread is here.
static void begin_call(void) {
  REQUIRE(!inside && !has_ended);
  inside = 1;
  volatile char stack[kStackUse];
  stack[0] = stack[kStackUse - 1] = 1;
  pthread_testcancel();
  pthread_mutex_lock(&lock);
  void* volatile block = malloc(16);
  free(block);
  pthread_mutex_unlock(&lock);
}

static void end_call(void) {
  spoil_registers();
  inside = 0;
}

static FILE* create(const char* suffix) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%d.%s", directory, pid, suffix);
  FILE* file = fopen(path, "we");
  REQUIRE(file != NULL);
  setvbuf(file, NULL, _IONBF, 0);
  return file;
}

static void begin_process(void) {
  pid = getpid();
  if (getenv("LOG_EVENTS") != NULL) events = create("events");
}

static const char* process_begin(const char* arguments) {
  // FLIP registers before any thread is started. Later, that would put the program to sleep for 10 ms.
  const long commands = syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0);
  if (commands > 0 && (commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE) != 0)
    REQUIRE(syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE, 0, 0) == 0);
  directory = arguments;
  if (access(directory, W_OK) != 0) return "no such directory";
  begin_process();
  return NULL;
}

static __thread __attribute__((tls_model("initial-exec"))) struct Thread* own;

static void process_forked(struct flip_tool_thread* survivor) {
  begin_call();
  REQUIRE(getpid() != pid);
  begin_process();
  const struct Thread* thread = survivor != NULL ? survivor->data : NULL;
  threads = thread != NULL;
  for (int i = 0; i < kMaxRegions; ++i) enters[i] = exits[i] = 0;
  for (uint32_t i = 0; thread != NULL && i < thread->depth; ++i) --exits[thread->open[i]->id];
  end_call();
}

static void process_end(void) {
  begin_call();
  REQUIRE(threads == 0 && getpid() == pid);
  FILE* file = create("counts");
  for (int i = 0; i < kMaxRegions; ++i) {
    REQUIRE(enters[i] == exits[i]);
    if (enters[i] != 0)
      fprintf(file, "%ld %s\n", enters[i], *regions[i]->symbol ? regions[i]->symbol : regions[i]->name);
  }
  fclose(file);
  has_ended = 1;
}

static void thread_begin(struct flip_tool_thread* thread) {
  begin_call();
  REQUIRE(thread->tid == gettid() && thread->data == NULL && own == NULL);
  thread->data = own = calloc(1, sizeof(struct Thread));
  ++threads;
  end_call();
}

static void thread_end(struct flip_tool_thread* thread) {
  begin_call();
  REQUIRE(((struct Thread*)thread->data)->depth == 0);
  thread->data = NULL;
  --threads;
  end_call();
}

static int region_registered(struct flip_tool_region* region) {
  begin_call();
  REQUIRE(region->id < kMaxRegions && regions[region->id] == NULL && region->data == NULL);
  REQUIRE((region->address == NULL) == (region->kind == FLIP_TOOL_NAMED_REGION));
  regions[region->id] = region;
  end_call();
  return strncmp(region->name, "unwanted", strlen("unwanted")) != 0;
}

static struct Thread* begin_event(const struct flip_tool_event* event, char sign) {
  begin_call();
  REQUIRE(regions[event->region->id] == event->region);
  REQUIRE((event->thread->data == own) == !(event->flags & FLIP_TOOL_OTHER_THREAD));
  if (events != NULL) {
    fprintf(events, "%u %c%s%s%s%s\n", event->thread->id, sign, event->region->name,
            event->flags & FLIP_TOOL_RESUMED ? "(resumed)" : "",
            event->flags & FLIP_TOOL_INFERRED ? "(inferred)" : "",
            event->flags & FLIP_TOOL_OTHER_THREAD ? "(other)" : "");
  }
  return event->thread->data;
}

static void* do_nothing(void* argument) { return argument; }

static void enter(const struct flip_tool_event* event) {
  struct Thread* thread = begin_event(event, '+');
  REQUIRE(event->depth == thread->depth);
  if (thread->depth == thread->capacity) {
    thread->capacity = 2 * thread->capacity + 16;
    thread->open = realloc(thread->open, thread->capacity * sizeof *thread->open);
  }
  thread->open[thread->depth++] = event->region;
  ++enters[event->region->id];
  if (strncmp(event->region->name, "dear", strlen("dear")) == 0) burn_us(200);
  if (strcmp(event->region->name, "threading_in_tool") == 0) start_thread(do_nothing, NULL);
  if (strcmp(event->region->name, "forking_in_tool") == 0) {
    const pid_t child = fork();
    if (child == 0) _exit(0);
    REQUIRE(wait_for(child) == 0);
  }
  end_call();
}

static void leave(const struct flip_tool_event* event) {
  struct Thread* thread = begin_event(event, '-');
  REQUIRE(thread->depth > 0 && event->depth == --thread->depth &&
          thread->open[thread->depth] == event->region);
  ++exits[event->region->id];
  end_call();
}

#ifndef VERSION
#define VERSION FLIP_TOOL_VERSION
#endif

const struct flip_tool flip_tool_definition = {VERSION,           process_begin, process_forked,
                                               process_end,       thread_begin,  thread_end,
                                               region_registered, enter,         leave};
