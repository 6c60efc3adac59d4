// Code that runs before main, after main and after a thread's function.
#include "common.h"

static pthread_key_t key;

TRACED void leaf() { spin(20); }

static INLINED void work(const char* what) {
  for (int i = 0; i < 20000; ++i) leaf();
  puts(what);
}

TRACED void construct_static() { work("static constructor"); }
TRACED void destroy_static() { work("static destructor"); }
TRACED void destroy_thread_local() { work("thread_local destructor"); }
TRACED void at_exit() { work("atexit"); }
TRACED __attribute__((constructor(101))) void first_constructor() { work("first constructor"); }
TRACED __attribute__((destructor(102))) void last_destructor() { work("last destructor"); }

// Setting the key again gets this called in every round of destructors, so also after FLIP's own.
TRACED void destroy_key(void* value) {
  work("key destructor");
  pthread_setspecific(key, value);
}

struct Static {
  UNTRACED Static() { construct_static(); }
  UNTRACED ~Static() { destroy_static(); }
} static_object;

struct ThreadLocal {
  UNTRACED ~ThreadLocal() { destroy_thread_local(); }
};

TRACED void use_thread_local() { thread_local ThreadLocal object; }

TRACED void* worker(void*) {
  use_thread_local();
  pthread_setspecific(key, &key);
  return nullptr;
}

int main() {
  atexit(at_exit);
  pthread_key_create(&key, destroy_key);
  use_thread_local();
  for (int i = 0; i < 2; ++i) join(start_thread(worker, nullptr));
}
