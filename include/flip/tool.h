/* The interface for tools: profilers and autotuners that FLIP tells of timed calls. A tool is a shared
 * library that defines `flip_tool_definition`, and links nothing of FLIP's. docs/tools.md is the manual. */
#ifndef FLIP_TOOL_H_
#define FLIP_TOOL_H_

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A later version only adds members at the ends of these structures, flags and kinds. FLIP loads tools of its
 * own version and of earlier ones. */
#define FLIP_TOOL_VERSION 1

enum flip_tool_region_kind {
  FLIP_TOOL_FUNCTION = 0,
  FLIP_TOOL_MPI_CALL = 1,
  FLIP_TOOL_NAMED_REGION = 2 /* A region or phase of flip.h. */
};

/* It stays valid, with its strings, until the process ends. */
struct flip_tool_region {
  uint32_t id; /* From 0 on, without gaps. */
  uint32_t kind;
  const char* name;    /* Demangled, or MODULE+0xADDRESS. */
  const char* symbol;  /* Empty if there is none. */
  const char* module;  /* The file's path. Empty for a named region. */
  const void* address; /* Null for a named region. It changes if a plug-in is closed and opened again. */
  void* data;          /* The tool's own. Null at first. */
};

/* Valid from thread_begin to thread_end. */
struct flip_tool_thread {
  uint32_t id; /* From 0 on, in the order of the threads' first events. */
  int32_t tid; /* The kernel's. */
  void* data;  /* The tool's own. Null at first. */
};

enum flip_tool_event_flag {
  /* At an enter: no new call. A named region has outlived the function that began it, or the other way round,
   * and was left for a moment to keep the events nested. */
  FLIP_TOOL_RESUMED = 1,
  /* At an exit: FLIP did not see the function return just now. An exception or a longjmp has left it, it is
   * no longer timed, or its thread or process is ending. */
  FLIP_TOOL_INFERRED = 2,
  /* At an exit: the process is ending, and the calling thread is not the event's. */
  FLIP_TOOL_OTHER_THREAD = 4
};

/* Valid during the call. */
struct flip_tool_event {
  struct flip_tool_region* region;
  struct flip_tool_thread* thread;
  const void* call_site; /* The function's return address, or null. The same at its enter and its exit. */
  uint32_t depth;        /* The number of the thread's open regions around this one. */
  uint32_t flags;
};

/* Any function may be null. They may call anything in libc, and must return. Threads call them at the same
 * time, but no thread calls one while it is in another, or in a signal handler of FLIP's. */
struct flip_tool {
  uint32_t version; /* FLIP_TOOL_VERSION */

  /* The first call. `arguments` is what follows the colon in FLIP_TOOL, and stays valid. Returns null, or a
   * message with which FLIP stops the program before it starts. */
  const char* (*process_begin)(const char* arguments);
  /* The first call in the child of a fork, on any of its threads. `survivor` has forked, and goes on with its
   * open regions; it is null if that thread has had no event. The others are gone without an end. */
  void (*process_forked)(struct flip_tool_thread* survivor);
  /* The last call, after every thread's end. There is none after exec or a fatal signal. */
  void (*process_end)(void);

  /* Before a thread's first event, and after its last. When the process ends, the thread that ends it makes
   * the last calls for all the others. */
  void (*thread_begin)(struct flip_tool_thread* thread);
  void (*thread_end)(struct flip_tool_thread* thread);

  /* Once, before the region's first event. Returns 0 to get no events for it. */
  int (*region_registered)(struct flip_tool_region* region);

  /* On each thread, an exit always belongs to the latest enter that has had none. */
  void (*enter)(const struct flip_tool_event* event);
  void (*exit)(const struct flip_tool_event* event);
};

extern __attribute__((visibility("default"))) const struct flip_tool flip_tool_definition;

#ifdef __cplusplus
}
#endif

#endif /* FLIP_TOOL_H_ */
