// A tool that burns a microsecond for each event, and counts those that are not properly nested.

#include <flip/tool.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { kBurnNs = 1000, kMaxDepth = 1 << 20 };

struct Thread {
  long events;
  long depth;
  const struct flip_tool_region* open[kMaxDepth];
};

static atomic_long events;
static atomic_long regions;
static atomic_long unbalanced;

static long now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}

static struct Thread* burn(const struct flip_tool_event* event) {
  for (const long end = now_ns() + kBurnNs; now_ns() < end;) {
  }
  struct Thread* thread = event->thread->data;
  ++thread->events;
  return thread;
}

static void thread_begin(struct flip_tool_thread* thread) { thread->data = calloc(1, sizeof(struct Thread)); }

static void thread_end(struct flip_tool_thread* ended) {
  struct Thread* thread = ended->data;
  events += thread->events;
  unbalanced += thread->depth;
  free(thread);
}

static int region_registered(struct flip_tool_region* region) {
  (void)region;
  ++regions;
  return 1;
}

static void enter(const struct flip_tool_event* event) {
  struct Thread* thread = burn(event);
  thread->open[thread->depth++ % kMaxDepth] = event->region;
}

static void leave(const struct flip_tool_event* event) {
  struct Thread* thread = burn(event);
  if (thread->depth == 0 || thread->open[(thread->depth - 1) % kMaxDepth] != event->region) ++unbalanced;
  if (thread->depth > 0) --thread->depth;
}

static void process_end(void) {
  FILE* file = fopen("tool.txt", "w");
  if (file == NULL) return;
  fprintf(file, "%ld %ld %ld\n", events, regions, unbalanced);
  fclose(file);
}

const struct flip_tool flip_tool_definition = {.version = FLIP_TOOL_VERSION,
                                               .process_end = process_end,
                                               .thread_begin = thread_begin,
                                               .thread_end = thread_end,
                                               .region_registered = region_registered,
                                               .enter = enter,
                                               .exit = leave};
