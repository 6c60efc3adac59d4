// Hot spots and an imbalance for flip refine to find, among large functions that take no time.
#include <fcntl.h>
#include <sys/mman.h>

#include <utility>

#include "common.h"

namespace {

constexpr long kHotMs = 60;
volatile long sink;

INLINED void store(int value) { sink = value; }

template <int... kSteps>
INLINED void store_each(std::integer_sequence<int, kSteps...> /*steps*/) {
  (store(kSteps), ...);
}

template <int kSize>
__attribute__((noinline)) void decoy() {
  store_each(std::make_integer_sequence<int, kSize>());
}

}  // namespace

// The decoy comes last, so the other call is no tail call.
#define LEVEL(name, callee, size) \
  TRACED void name() {            \
    callee();                     \
    decoy<size>();                \
    sink = 0;                     \
  }

TRACED void hot_spot() { burn_ms(kHotMs); }
LEVEL(level5, hot_spot, 250)
LEVEL(level4, level5, 240)
LEVEL(level3, level4, 230)
LEVEL(level2, level3, 220)
LEVEL(deep, level2, 210)

struct Shape {
  virtual void Draw() = 0;
};
struct Circle : Shape {
  void Draw() override {
    level2();
    sink = 0;
  }
};
struct Square : Shape {
  void Draw() override { decoy<200>(); }
};

TRACED void virtual_call() {
  Circle circle;
  Square square;
  Shape* volatile shapes[] = {&square, &circle};
  shapes[1]->Draw();
  sink = 0;
}

TRACED void jump() { level4(); }
TRACED void tail_calls() { jump(); }

TRACED void* worker(void* /*argument*/) {
  level4();
  return nullptr;
}
TRACED void in_thread() { join(start_thread(worker, nullptr)); }

// Two threads or ranks meet here. A busy machine stretches their times unequally, so they compare what they
// measure, and work until `even` is surely balanced and `uneven` surely is not.
static volatile long (*meetings)[2];

static INLINED void prepare_meetings(pid_t run) {
  constexpr size_t kBytes = 1 << 16;
  char name[32];
  snprintf(name, sizeof name, "meetings.%d", run);
  const int file = open(name, O_RDWR | O_CREAT, 0600);
  REQUIRE(ftruncate(file, kBytes) == 0);
  meetings =
      static_cast<volatile long(*)[2]>(mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
}

// Returns the other side's time.
static INLINED long exchange_us(long side, int& meeting, long us) {
  meetings[meeting][side] = us + 1;
  while (meetings[meeting][1 - side] == 0) usleep(200);
  return meetings[meeting++][1 - side] - 1;
}

static INLINED long now_us() { return clock_us(CLOCK_MONOTONIC); }

TRACED void uneven(long us) { burn_us(us); }

TRACED void even(long& inside_us) {
  inside_us -= now_us();
  burn_ms(kHotMs);
  inside_us += now_us();
}

TRACED void* share_of_work(void* argument) {
  const long side = reinterpret_cast<long>(argument);
  int meeting = 0;
  for (long inside_us = 0, outside_us = 0;;) {
    outside_us -= now_us();
    even(inside_us);
    outside_us += now_us();
    const long other_inside_us = exchange_us(side, meeting, inside_us);
    const long other_outside_us = exchange_us(side, meeting, outside_us);
    if (3 * inside_us > other_outside_us && 3 * other_inside_us > outside_us) break;
  }
  const long begin_us = now_us();
  if (side == 1) uneven(2000);
  const long other_us = exchange_us(side, meeting, now_us() - begin_us);
  if (side == 0) uneven(2000 * kHotMs + 5 * other_us);
  return nullptr;
}

TRACED void two_threads() {
  prepare_meetings(getpid());
  const pthread_t first = start_thread(share_of_work, nullptr);
  share_of_work(reinterpret_cast<void*>(1));
  join(first);
}

TRACED void as_rank() {
  prepare_meetings(getppid());
  share_of_work(reinterpret_cast<void*>(atol(getenv("OMPI_COMM_WORLD_RANK"))));
  sink = 0;
}

TRACED void needs_input() {
  REQUIRE(getchar() == 'x');
  puts("read it");
  hot_spot();
}

// These two succeed in their first run only.
TRACED bool ran_before() { return access("ran", F_OK) == 0 || fclose(fopen("ran", "w")) != 0; }
TRACED void fails_later() {
  if (!ran_before()) return;
  puts("out of luck");
  exit(3);
}
TRACED void waits_later() {
  if (!ran_before()) return;
  FILE* file = fopen("pid", "w");
  fprintf(file, "%d\n", getpid());
  fclose(file);
  pause();
}

TRACED void crashes() { abort(); }

int main(int argc, char** argv) {
  CASE(deep)
  CASE(virtual_call)
  CASE(tail_calls)
  CASE(in_thread)
  CASE(two_threads)
  CASE(as_rank)
  CASE(needs_input)
  CASE(fails_later)
  CASE(waits_later)
  CASE(crashes)
  return 1;
}
