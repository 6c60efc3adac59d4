// Threads that block, wait for a core, or are suspended, in known places.
#define _GNU_SOURCE
#include <alloca.h>
#include <fcntl.h>
#include <flip/flip.h>
#include <poll.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <ucontext.h>

#include "common.h"

enum { kWaitMs = 200 };

static void* write_later(void* descriptor) {
  usleep(kWaitMs * 1000);
  REQUIRE(write((int)(long)descriptor, "x", 1) == 1);
  return NULL;
}

TRACED void read_pipe(int end) { REQUIRE(read(end, (char[1]){0}, 1) == 1); }
TRACED void read_socket(int end) { REQUIRE(read(end, (char[1]){0}, 1) == 1); }
TRACED void poll_pipe(int end) { REQUIRE(poll(&(struct pollfd){end, POLLIN, 0}, 1, -1) == 1); }
TRACED void select_socket(int end) {
  fd_set set;
  FD_ZERO(&set);
  FD_SET(end, &set);
  REQUIRE(select(end + 1, &set, NULL, NULL, NULL) == 1);
}
TRACED void epoll_socket(int end) {
  struct epoll_event event = {.events = EPOLLIN};
  const int epoll = epoll_create1(0);
  REQUIRE(epoll_ctl(epoll, EPOLL_CTL_ADD, end, &event) == 0 && epoll_wait(epoll, &event, 1, -1) == 1);
}
TRACED void join_thread(pthread_t thread) { REQUIRE(pthread_join(thread, NULL) == 0); }
TRACED void nap(long us) { REQUIRE(usleep(us) == 0); }
TRACED void reap(pid_t child) { wait_for(child); }

static INLINED void wait_on(int is_socket, void (*wait)(int)) {
  int ends[2];
  REQUIRE((is_socket ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends)) == 0);
  const pthread_t writer = start_thread(write_later, (void*)(long)ends[1]);
  wait(ends[0]);
  join(writer);
}

TRACED void causes(void) {
  wait_on(0, read_pipe);
  wait_on(1, read_socket);
  wait_on(0, poll_pipe);
  wait_on(1, select_socket);
  wait_on(1, epoll_socket);
  join_thread(start_thread(write_later, (void*)(long)open("/dev/null", O_WRONLY)));
  nap(kWaitMs * 1000);
  const pid_t child = fork();
  if (child == 0) _exit(usleep(kWaitMs * 1000));
  reap(child);
}

TRACED void sometimes_sleeps(long call) {
  if (call % 200000 == 199999) REQUIRE(usleep(10000) == 0);
}
TRACED void hot_sleeper(void) {
  for (long call = 0; call < 50 * 200000; ++call) sometimes_sleeps(call);
}

// Their frames are based on the frame pointer, and hold the return addresses of dead calls.
TRACED void litter(int depth) {
  if (depth > 0) litter(depth - 1);
  spin(1);
}
TRACED void with_array(long bytes) {
  __asm__ volatile("" : : "r"(alloca(bytes)) : "memory");
  REQUIRE(usleep(kWaitMs * 1000) == 0);
}
TRACED void through_pointer(void) { REQUIRE(usleep(kWaitMs * 1000) == 0); }
TRACED void frames(void) {
  volatile long bytes = 2000;
  void (*volatile function)(void) = through_pointer;
  litter(200);
  with_array(bytes);
  litter(200);
  function();
}

static pthread_barrier_t barrier;
TRACED void compute(long ms) { burn_ms(ms); }
TRACED void meet(void) { pthread_barrier_wait(&barrier); }
TRACED void* crowded(void* unused) {
  for (int round = 0; round < 4; ++round) {
    compute(25);
    meet();
  }
  return unused;
}
TRACED void one_core(void) {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  CPU_SET(sched_getcpu(), &cores);
  REQUIRE(sched_setaffinity(0, sizeof cores, &cores) == 0);
  pthread_t threads[4];
  pthread_barrier_init(&barrier, NULL, 4);
  for (int i = 0; i < 4; ++i) threads[i] = start_thread(crowded, NULL);
  for (int i = 0; i < 4; ++i) join_thread(threads[i]);
}

TRACED void is_stopped(void) {
  burn_ms(50);
  raise(SIGSTOP);
  burn_ms(50);
}

static ucontext_t home, tasks[2];
TRACED void yield_from(int task) { REQUIRE(swapcontext(&tasks[task], &home) == 0); }
TRACED void sleeping_task(void) {
  for (;; yield_from(0)) REQUIRE(usleep(10000) == 0);
}
TRACED void working_task(void) {
  for (;; yield_from(1)) burn_ms(10);
}
TRACED void schedule(void) {
  for (int i = 0; i < 2; ++i) {
    getcontext(&tasks[i]);
    tasks[i].uc_stack = (stack_t){.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
    makecontext(&tasks[i], i == 0 ? sleeping_task : working_task, 0);
  }
  for (int turn = 0; turn < 60; ++turn) REQUIRE(swapcontext(&home, &tasks[turn % 2]) == 0);
}

// Each leaves its call at once and ends, and its stack is unmapped, perhaps in the middle of a look.
TRACED void* doze(void* unused) {
  for (int i = 0; i < 5; ++i) nap(30);
  return unused;
}
TRACED void fleeting(void) {
  enum { kBytes = 1 << 18 };
  for (int i = 0; i < 1000; ++i) {
    void* stack = mmap(NULL, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, kBytes);
    pthread_t thread;
    REQUIRE(pthread_create(&thread, &attributes, doze, NULL) == 0);
    join_thread(thread);
    munmap(stack, kBytes);
  }
}

TRACED void* sleeps_in_crowd(void* unused) {
  meet();
  nap(5 * kWaitMs * 1000);
  return unused;
}
TRACED void crowd(void) {
  pthread_t threads[200];
  pthread_barrier_init(&barrier, NULL, 200);
  for (int i = 0; i < 200; ++i) threads[i] = start_thread(sleeps_in_crowd, NULL);
  for (int i = 0; i < 200; ++i) join_thread(threads[i]);
}

TRACED void narrowed(void) {
  flip_stop();
  through_pointer();
  flip_start();
  flip_region_begin("resting");
  nap(kWaitMs * 1000);
  flip_region_end("resting");
}

// Tells how often its epoll set has been listed.
TRACED void many_sockets(void) {
  const int epoll = epoll_create1(0), news = inotify_init1(IN_NONBLOCK);
  struct epoll_event event = {.events = EPOLLIN};
  for (int i = 0; i < 100; ++i) {
    int ends[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 &&
            epoll_ctl(epoll, EPOLL_CTL_ADD, ends[0], &event) == 0);
  }
  char path[64];
  snprintf(path, sizeof path, "/proc/self/task/%d/fdinfo/%d", getpid(), epoll);
  REQUIRE(inotify_add_watch(news, path, IN_OPEN | IN_CLOSE) >= 0);
  for (int i = 0; i < 10; ++i) REQUIRE(epoll_wait(epoll, &event, 1, kWaitMs / 4) == 0);
  long listings = 0;
  for (struct inotify_event item; read(news, &item, sizeof item) > 0;) listings += (item.mask & IN_OPEN) != 0;
  tell("listings", listings);
}

TRACED void jailed(void) {
  REQUIRE(chroot(".") == 0);
  nap(kWaitMs * 1000);
}

int main(int argc, char** argv) {
  CASE(causes)
  CASE(hot_sleeper)
  CASE(frames)
  CASE(one_core)
  CASE(is_stopped)
  CASE(schedule)
  CASE(fleeting)
  CASE(crowd)
  CASE(narrowed)
  CASE(many_sockets)
  CASE(jailed)
  return 2;
}
