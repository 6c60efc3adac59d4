"""Makes C programs whose call paths and times are known, and holds a report against them.

The calls of each path follow from how a program is made. It measures its own times: at the end of each
stretch of work it reads both clocks, and books what has passed to the function that did the work. It makes
its system calls inline, so that they are part of that function's self time.
"""

from __future__ import annotations

import random
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

Path = tuple[str, ...]
Json = dict[str, Any]

PRELUDE = r"""#define _GNU_SOURCE
#include <linux/futex.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
typedef unsigned long word;
#if __clang__
#define FUNCTION __attribute__((noinline))
#define TAIL_CALL __attribute__((musttail))
#else
#define FUNCTION __attribute__((noipa))
#define TAIL_CALL
#endif
#define INLINE static inline __attribute__((always_inline))
#define KEEP(value) __asm__ volatile("" : "+r"(value))
#define SPIN(steps) for (word step = steps; step; --step) { x = x * 6364136223846793005 + 1; KEEP(x); }
INLINE long kernel(long number, long a, long b, long c) {
  register long none __asm__("r10") = 0;
  __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(none) : "rcx", "r11", "memory");
  return number;
}
INLINE word now(int clock) {
  struct timespec time;
  kernel(SYS_clock_gettime, clock, (long)&time, 0);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}
word wall_ns[FUNCTIONS], cpu_ns[FUNCTIONS], interruptions;
static __thread word last_wall_ns, last_cpu_ns;
INLINE void book(int function) {
  word cpu = now(CLOCK_THREAD_CPUTIME_ID), wall = now(CLOCK_MONOTONIC);
  __atomic_add_fetch(&cpu_ns[function], cpu - last_cpu_ns, __ATOMIC_RELAXED);
  __atomic_add_fetch(&wall_ns[function], wall - last_wall_ns, __ATOMIC_RELAXED);
  last_cpu_ns = cpu, last_wall_ns = wall;
}
INLINE void start_clocks(void) {
  last_cpu_ns = now(CLOCK_THREAD_CPUTIME_ID), last_wall_ns = now(CLOCK_MONOTONIC);
}
INLINE void sleep_for(word ns) {
  if (kernel(SYS_nanosleep, (long)&(struct timespec){0, ns}, 0, 0)) ++interruptions;
}
INLINE void sleep_to_beat(word period_ns) {
  word ns = (now(CLOCK_MONOTONIC) / period_ns + 1) * period_ns;
  struct timespec until = {ns / 1000000000, ns % 1000000000};
  if (kernel(SYS_clock_nanosleep, CLOCK_MONOTONIC, TIMER_ABSTIME, (long)&until)) ++interruptions;
}
int held;
INLINE void lock(void) {
  while (__atomic_exchange_n(&held, 1, __ATOMIC_ACQUIRE))
    kernel(SYS_futex, (long)&held, FUTEX_WAIT_PRIVATE, 1);
}
INLINE void unlock(void) {
  __atomic_store_n(&held, 0, __ATOMIC_RELEASE);
  kernel(SYS_futex, (long)&held, FUTEX_WAKE_PRIVATE, 1);
}
static __thread volatile char buffer[40 << 12] __attribute__((aligned(4096)));
INLINE void fault(int pages) {
  for (int page = 0; page < pages; ++page) buffer[page << 12] = 1;
  kernel(SYS_madvise, (long)buffer, pages << 12, MADV_DONTNEED);
}
"""

MICROSECOND = 1000  # Costs are rough nanoseconds, of which a step of SPIN takes one.
MILLISECOND = 1000 * MICROSECOND


@dataclass
class Function:
    name: str
    number: int
    kind: str
    cost: int = 0  # Of one call, with its callees.
    body: str = ""
    callees: list[tuple[Function, Fraction]] = field(default_factory=list)  # With their calls per call.
    depth: int = 1  # Of its recursion. Only the deepest call has callees.
    ends_in_call: bool = False

    def add_callee(self, callee: Function, calls: int) -> None:
        self.callees.append((callee, Fraction(calls)))
        self.cost += calls * callee.cost

    def paths(self, callers: Path, calls: int) -> Iterator[tuple[Path, int]]:
        """As a report has them: one node for all deeper calls, and their callees under the outer one."""
        path = (*callers, self.name)
        yield path, calls
        if self.depth > 1:
            yield (*path, self.name), calls * (self.depth - 1)
        for callee, each in self.callees:
            yield from callee.paths(path, int(calls * each))


class Program:
    """Each function takes `x`, which carries the work, and `i`, its caller's loop index or its own depth."""

    def __init__(self, seed: int, seconds: float) -> None:
        self._chance = chance = random.Random(f"truth {seed}")
        self.functions: list[Function] = []
        self._callable: list[Function] = []
        workers = chance.choice([0, 0, 0, 1, 2, 3])
        makers = [self._cold, self._cold, self._recursive, self._hot_loops, self._hot_loops, self._hot_loops]
        makers += [maker for maker in (self._sleeper, self._in_kernel) if chance.random() < 0.4]
        makers += [self._locker] * (2 if workers else 0)
        for maker in [self._cold, *chance.choices(makers, k=chance.randrange(4, 10)), self._hot_loops]:
            self._callable.append(maker())

        budget = round(seconds * 1e9 / (workers + 1))
        main = self._root("main", budget, chance.choice([0, 0, MILLISECOND, 4 * MILLISECOND]))
        roots = [(main, 1)] + [(self._root(f"worker{n}", budget, 0), 1) for n in range(workers)]
        self._short_threads = 0
        if chance.random() < 0.25:
            short = self._root("short_thread", 0, 0)
            self._short_threads = budget // 2 // short.cost + 1
            roots.append((short, self._short_threads))
        self._workers = workers
        self.paths: Counter[Path] = Counter()
        for root, threads in roots:
            for path, calls in root.paths((), threads):
                self.paths[path] += calls
        self.calls: Counter[str] = Counter()
        for path, calls in self.paths.items():
            self.calls[path[-1]] += calls

    def _new(self, kind: str, name: str | None = None) -> Function:
        number = len(self.functions)
        self.functions.append(Function(name or f"{kind}{number}", number, kind))
        return self.functions[-1]

    def _work(self, function: Function, least: int, most: int) -> str:
        steps = round(least * (most / least) ** self._chance.random())
        function.cost += steps * function.depth
        return f"SPIN({steps});"

    def _pick(self) -> Function | None:
        cheap = [function for function in self._callable if function.cost < 2 * MILLISECOND]
        return self._chance.choice(cheap) if cheap else None

    def _call(self, caller: Function, may_end: bool = False) -> str:
        """The caller has booked its time."""
        if not (callee := self._pick()):
            return ""
        caller.add_callee(callee, 1)
        if may_end and self._chance.random() < 0.4:
            caller.ends_in_call = True
            return f"TAIL_CALL return {callee.name}(x, 0);"
        return f"x = {callee.name}(x, 0); KEEP(x);"

    def _cold(self) -> Function:
        function = self._new("cold")
        for is_last in self._chance.choice([[True], [False, True]]):
            function.body += f"{self._work(function, 20 * MICROSECOND, 300 * MICROSECOND)} "
            function.body += f"book({function.number}); {self._call(function, is_last)} "
        return function

    def _recursive(self) -> Function:
        function = self._new("recursive")
        function.depth = self._chance.choice([2, 5, 40])
        function.body = (
            f"{self._work(function, 500, 10 * MICROSECOND)} "
            f"if (i + 1 < {function.depth}) {{ x = {function.name}(x, i + 1); KEEP(x); }} "
            f"else {{ book({function.number}); {self._call(function)} }}"
        )
        return function

    def _hot_loops(self) -> Function:
        """Functions that are too hot to time take turns, and now and then call the same cold one."""
        caller, rare = self._new("loops"), self._pick()
        for _ in range(self._chance.randrange(1, 4)):
            hot = self._new("hot")
            hot.body = self._work(hot, 60, 400)
            calls = self._chance.randrange(50 * MICROSECOND, 600 * MICROSECOND) // hot.cost
            loop = f"x = {self._behind_relays(caller, hot, calls).name}(x, i); KEEP(x);"
            if rare and self._chance.random() < 0.6:
                hot.body += f" if (i == 0) {{ book({hot.number}); x = {rare.name}(x, 0); KEEP(x); }}"
                hot.callees.append((rare, Fraction(1, calls)))
                caller.cost += rare.cost
            caller.body += f"for (i = {calls}; i--;) {{ {loop} }} book({hot.number}); "
        return caller

    def _behind_relays(self, caller: Function, hot: Function, calls: int) -> Function:
        """Relays only pass a call on, so their time is booked to the hot function."""
        first = hot
        for _ in range(self._chance.choice([0, 0, 1, 2])):
            relay = self._new("relay")
            relay.ends_in_call = self._chance.random() < 0.3
            call = f"{first.name}(x, i);"
            relay.body = f"TAIL_CALL return {call}" if relay.ends_in_call else f"x = {call} KEEP(x);"
            relay.add_callee(first, 1)
            first = relay
        caller.add_callee(first, calls)
        return first

    def _sleeper(self) -> Function:
        function = self._new("sleeper")
        function.cost = self._chance.choice([100 * MICROSECOND, 700 * MICROSECOND, 5 * MILLISECOND])
        function.body = f"sleep_for({function.cost}); book({function.number});"
        return function

    def _in_kernel(self) -> Function:
        function, pages = self._new("faulting"), self._chance.randrange(10, 40)
        function.cost = pages * MICROSECOND * 4
        function.body = f"for (i = 4; i--;) fault({pages}); book({function.number});"
        return function

    def _locker(self) -> Function:
        function = self._new("locker")
        work = self._work(function, 50 * MICROSECOND, MILLISECOND)
        function.body = f"lock(); {work} unlock(); book({function.number});"
        return function

    def _root(self, name: str, budget: int, beat_ns: int) -> Function:
        """A thread's function. With a beat, each of its rounds starts in step with the kernel's tick."""
        root = self._new("root", name)
        if budget:
            callees = [self._callable[-1], *self._chance.sample(self._callable[:-1], k=3)]
        else:
            callees = self._chance.sample(sorted(self._callable, key=lambda each: each.cost)[:3], k=2)
        round_cost = sum(callee.cost for callee in callees)
        if beat_ns:
            callees.append(beat := self._new("sleeper"))
            beat.body = f"sleep_to_beat({beat_ns}); book({beat.number});"
            round_cost += beat_ns // 2
        rounds = budget // round_cost + 1
        for callee in callees:
            root.add_callee(callee, rounds)
        calls = " ".join(f"x = {callee.name}(x, 0);" for callee in callees)
        root.body = f"word x = 1; start_clocks(); for (word i = {rounds}; i--;) {{ {calls} }} KEEP(x);"
        return root

    def source(self) -> str:
        called = [function for function in self.functions if function.kind != "root"]
        main, *others = (function for function in self.functions if function.kind == "root")
        lines = [f"#define FUNCTIONS {len(self.functions)}", PRELUDE]
        lines += [f"FUNCTION word {each.name}(word x, word i);" for each in called]
        lines += [
            f"FUNCTION word {each.name}(word x, word i) {{\n  {each.body} return x;\n}}" for each in called
        ]
        lines += [
            f"FUNCTION void* {each.name}(void* none) {{\n  {each.body} return 0;\n}}" for each in others
        ]
        workers = range(self._workers)
        lines += ["int main(void) {", "  pthread_t threads[4];"]
        lines += [f"  pthread_create(&threads[{n}], 0, worker{n}, 0);" for n in workers]
        lines.append(f"  {main.body}")
        lines += [f"  pthread_join(threads[{n}], 0);" for n in workers]
        if self._short_threads:
            lines.append(
                f"  for (int i = {self._short_threads}; i--;) "
                "pthread_create(threads, 0, short_thread, 0), pthread_join(threads[0], 0);"
            )
        lines += [
            f'  printf("{each.name} %lu %lu\\n", wall_ns[{each.number}], cpu_ns[{each.number}]);'
            for each in called
        ]
        return "\n".join([*lines, "  return interruptions != 0;", "}", ""])

    def count_faults(self, report: Json) -> list[str]:
        """What is wrong with the counts and call paths of `flip report --format json --tree`."""
        counted = {each["name"]: each for each in report["functions"] if each["calls"]}
        faults = [
            f"{name} has {counted[name]['calls'] if name in counted else 'no'} calls for {self.calls[name]}"
            for name in sorted({*self.calls, *counted})
            if name not in counted
            or (counted[name]["calls"], counted[name]["calls_exact"]) != (self.calls[name], True)
        ]
        # A caller that has ended in a call has left the stack, so samples may lack it.
        enders = {function.name for function in self.functions if function.ends_in_call}

        def on_stack(path: Path) -> Path:
            return (*(name for name in path[:-1] if name not in enders), path[-1])

        possible = {on_stack(path) for path in self.paths}
        for path, node in _nodes(report["tree"], ()):
            if path[-1] not in self.calls or "(unknown callers)" in path:
                continue
            calls, true = node["calls"] or 0, self.paths[path]
            if node["calls_exact"] and calls != true:
                faults.append(f"{' > '.join(path)} has exactly {calls} calls for {true}")
            elif on_stack(path) not in possible:
                faults.append(f"{' > '.join(path)} is no path of the program's")
            elif true and true < calls != self.calls[path[-1]]:  # All its calls are an upper bound.
                faults.append(f"{' > '.join(path)} has at least {calls} calls for {true}")
        return faults

    def times(self, output: str) -> Iterator[tuple[Function, float, float]]:
        """The functions that have booked time, with their self time and its running part, in seconds."""
        by_name = {function.name: function for function in self.functions}
        for name, wall_ns, cpu_ns in re.findall(r"(?m)^(\w+) (\d+) (\d+)$", output):
            if int(wall_ns):
                yield by_name[name], int(wall_ns) / 1e9, int(cpu_ns) / 1e9


def _nodes(nodes: list[Json], callers: Path) -> Iterator[tuple[Path, Json]]:
    for node in nodes:
        path = (*callers, node["name"])
        yield path, node
        yield from _nodes(node.get("children", []), path)
