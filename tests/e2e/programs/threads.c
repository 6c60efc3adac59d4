// Threads that start or end in unusual ways.
#include <semaphore.h>
#include <threads.h>

#include "common.h"

static sem_t ready;

TRACED void leaf(void) { spin(20); }

TRACED void work(void) {
  for (int i = 0; i < 100000; ++i) leaf();
}

TRACED void* worker(void* unused) {
  work();
  return NULL;
}

TRACED void quit(void) { pthread_exit((void*)42); }

TRACED void* quitter(void* unused) {
  work();
  quit();
  return NULL;
}

UNTRACED static void exiting(void) {
  for (int i = 0; i < 2; ++i) printf("%ld\n", (long)join(start_thread(quitter, NULL)));
}

TRACED void* survivor(void* main_thread) {
  join((pthread_t)main_thread);
  work();
  puts("last thread");
  return NULL;
}

// The process ends with the program's last thread, whatever threads FLIP has.
UNTRACED static void main_exits_first(void) {
  start_thread(survivor, (void*)pthread_self());
  quit();
}

TRACED void clean_up(void* unused) { puts("cleaned up"); }

TRACED void await_cancellation(long asynchronous) {
  if (asynchronous) pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
  sem_post(&ready);
  for (;;) asynchronous ? spin(1) : (void)pause();
}

TRACED void* victim(void* asynchronous) {
  pthread_cleanup_push(clean_up, NULL);
  work();
  await_cancellation((long)asynchronous);
  pthread_cleanup_pop(0);
  return NULL;
}

// A request stays pending: FLIP must not act on it through a cancellation point of its own.
TRACED void* already_cancelled(void* unused) {
  pthread_cancel(pthread_self());
  work();
  return (void*)42;
}

UNTRACED static void cancelled(void) {
  for (long asynchronous = 0; asynchronous < 2; ++asynchronous) {
    const pthread_t thread = start_thread(victim, (void*)asynchronous);
    sem_wait(&ready);
    pthread_cancel(thread);
    REQUIRE(join(thread) == PTHREAD_CANCELED);
  }
  printf("%ld\n", (long)join(start_thread(already_cancelled, NULL)));
}

TRACED void* cramped(void* unused) {
  volatile char used[4096];
  for (size_t i = 0; i < sizeof used; ++i) used[i] = 1;
  work();
  burn_ms(20);
  return NULL;
}

UNTRACED static void small_stack(void) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  REQUIRE(pthread_attr_setstacksize(&attributes, 16 * 1024) == 0);
  pthread_t thread;
  REQUIRE(pthread_create(&thread, &attributes, cramped, NULL) == 0);
  join(thread);
}

TRACED void* brief(void* unused) {
  leaf();
  return NULL;
}

UNTRACED static void short_lived(void) {
  enum { kAtOnce = 10 };
  const long batches = rounds_or(300) / kAtOnce;
  for (long batch = 0; batch < batches; ++batch) {
    if (batch == batches / 10) tell_resident_kb();
    pthread_t threads[kAtOnce];
    for (int i = 0; i < kAtOnce; ++i) threads[i] = start_thread(brief, NULL);
    for (int i = 0; i < kAtOnce; ++i) join(threads[i]);
  }
  tell_resident_kb();
}

static pthread_barrier_t everyone;

TRACED void* one_of_many(void* unused) {
  leaf();
  pthread_barrier_wait(&everyone);
  return NULL;
}

UNTRACED static void many_at_once(void) {
  enum { kThreads = 1100 };
  static pthread_t threads[kThreads];
  pthread_barrier_init(&everyone, NULL, kThreads);
  for (int i = 0; i < kThreads; ++i) threads[i] = start_thread(one_of_many, NULL);
  for (int i = 0; i < kThreads; ++i) join(threads[i]);
}

TRACED int c11_worker(void* unused) {
  work();
  return 0;
}

TRACED void on_timer(union sigval unused) {
  work();
  sem_post(&ready);
}

// libc starts these threads without going through the public pthread_create.
UNTRACED static void started_by_libc(void) {
  thrd_t thread;
  REQUIRE(thrd_create(&thread, c11_worker, NULL) == thrd_success);
  struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_timer};
  timer_t timer;
  REQUIRE(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
  REQUIRE(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL) == 0);
  work();
  thrd_join(thread, NULL);
  sem_wait(&ready);
}

// glibc passes a change of ids on to every thread with one of its reserved signals.
UNTRACED static void changing_ids(void) {
  const pthread_t threads[] = {start_thread(worker, NULL), start_thread(worker, NULL)};
  for (int i = 0; i < 5; ++i) REQUIRE(setgid(getgid()) == 0);
  join(threads[0]);
  join(threads[1]);
}

TRACED void* idle(void* unused) { return NULL; }

TRACED void* starter(void* unused) {
  for (int i = 0; i < 200; ++i) join(start_thread(idle, NULL));
  sem_post(&ready);
  return NULL;
}

// seteuid waits for every thread to answer, and holds a lock that pthread_create needs.
UNTRACED static void changing_ids_while_starting(void) {
  const pthread_t thread = start_thread(starter, NULL);
  while (sem_trywait(&ready) != 0) {
    REQUIRE(seteuid(geteuid()) == 0);
    usleep(100);
  }
  join(thread);
}

UNTRACED static void await_sleep_of_main_thread(void) {
  for (char state = 'R'; state != 'S';) {
    FILE* file = fopen("/proc/self/stat", "r");
    REQUIRE(file != NULL && fscanf(file, "%*s (%*[^)]) %c", &state) == 1);
    fclose(file);
  }
}

// The signal wakes the main thread. When that sleeps again, it is waiting for FLIP's last snapshot.
TRACED void* terminator(void* unused) {
  await_sleep_of_main_thread();
  kill(getpid(), SIGTERM);
  await_sleep_of_main_thread();
  dprintf(STDOUT_FILENO, "survived\n");
  _exit(7);
}

UNTRACED static void exits_after_sigterm(void) { join(start_thread(terminator, NULL)); }

int main(int argc, char** argv) {
  sem_init(&ready, 0, 0);
  CASE(exiting)
  CASE(main_exits_first)
  CASE(cancelled)
  CASE(small_stack)
  CASE(short_lived)
  CASE(many_at_once)
  CASE(started_by_libc)
  CASE(changing_ids)
  CASE(changing_ids_while_starting)
  CASE(exits_after_sigterm)
  return 1;
}
