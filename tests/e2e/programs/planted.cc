// Hot spots and an imbalance for flip refine to find, among large functions that take no time.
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

TRACED void uneven(long ms) { burn_ms(ms); }
TRACED void even() { burn_ms(kHotMs); }
TRACED void* share_of_work(void* is_first) {
  even();
  uneven(is_first != nullptr ? 2 * kHotMs : 2);
  return nullptr;
}
TRACED void two_threads() {
  const pthread_t first = start_thread(share_of_work, const_cast<long*>(&sink));
  share_of_work(nullptr);
  join(first);
}

TRACED void as_rank() {
  share_of_work(strcmp(getenv("OMPI_COMM_WORLD_RANK"), "0") == 0 ? const_cast<long*>(&sink) : nullptr);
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
