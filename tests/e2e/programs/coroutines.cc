// A coroutine that is resumed by two callers in turn, on two threads.
#include <coroutine>

#include "common.h"

struct Generator {
  struct promise_type {
    long value = 0;

    INLINED promise_type() = default;
    INLINED Generator get_return_object() {
      return {std::coroutine_handle<promise_type>::from_promise(*this)};
    }
    INLINED std::suspend_always initial_suspend() { return {}; }
    INLINED std::suspend_always final_suspend() noexcept { return {}; }
    INLINED std::suspend_always yield_value(long yielded) {
      value = yielded;
      return {};
    }
    INLINED void unhandled_exception() { abort(); }
  };

  std::coroutine_handle<promise_type> handle;
};

TRACED long square(long value) {
  spin(200);
  return value * value;
}

__attribute__((noinline)) Generator Squares() {
  for (long i = 0;; ++i) co_yield square(i);
}

TRACED long consume(Generator& generator) {
  long sum = 0;
  for (int i = 0; i < 30000; ++i) {
    generator.handle.resume();
    sum += generator.handle.promise().value;
  }
  return sum;
}

TRACED void* worker(void* generator) {
  printf("%ld\n", consume(*static_cast<Generator*>(generator)));
  return nullptr;
}

int main() {
  Generator generator = Squares();
  printf("%ld\n", consume(generator));
  join(start_thread(worker, &generator));
}
