"""Makes C programs of small functions that favour what troubles sleds: loops first, local arrays, tail calls.

Each call is tallied by its caller, so that nothing stands in front of a function's loop. The program prints
the tallies, which are the truth about its counts.
"""

from __future__ import annotations

import random
import re

PARAMETERS = "const struct link* at, const unsigned char* text, word x, word n, double d"
TEXT_BYTES = 24
LETTERS = (0, 1, 2, 4, 5, 6, 7)  # The last one ends the text. The gap leaves a hole in jump tables.

PRELUDE = f"""#include <stdarg.h>
#include <stdio.h>
typedef unsigned long word;
struct link {{ const struct link* next; word slot; word value; }};
struct pair {{ word first; double second; }};
typedef word function({PARAMETERS});
#if __clang__
#define FUNCTION __attribute__((noinline))
#else
#define FUNCTION __attribute__((noinline, noclone, no_icf))
#endif
#define KEEP(value) __asm__ volatile("" : "+r"(value))
volatile word fuse = 1, place, sink;
extern const struct link* volatile chain;
extern const unsigned char* volatile letters;
word calls[64];
"""


class _Function:
    """The body of one function, which may call those with higher numbers."""

    def __init__(self, chance: random.Random, number: int, count: int) -> None:
        self.chance = chance
        self.callees = range(number + 1, count)
        self.names = 0
        self.calls_left = 2 if self.callees and chance.random() < 0.55 else 0

    def body(self) -> str:
        loops = [self.list_walk, self.scan, self.countdown, self.fuse, self.switch, self.nest, self.floats]
        rare = [self.computed_goto, self.two_entries]
        others = [self.array, self.arithmetic, self.early_return, self.call, self.growing_array]
        first = self.chance.choice([*loops, *loops, *rare, self.list_walk, self.list_walk, *others])
        rest = self.chance.choices([*loops, *rare, *others, self.call, self.call], k=self.chance.randrange(3))
        return "\n  ".join([first(), *(statement() for statement in rest), self.ending()])

    def name(self) -> str:
        self.names += 1
        return f"v{self.names}"

    def mix(self, value: str) -> str:
        return f"x = (x {self.chance.choice('+^-')} {value}) * {self.chance.randrange(3, 999, 2)};"

    def list_walk(self) -> str:
        array = self.name()
        kind = self.chance.choice(["word", "unsigned", "double", "unsigned char", "long double"])
        update = self.chance.choice(["", self.mix("at->value")])
        reads = " ".join(self.mix(f"(word){array}[{slot}]") for slot in range(4))
        return (
            f"{kind} {array}[4]; do {{ {array}[at->slot] = at->value; {update} at = at->next; }} while (at); "
            f"{reads} at = chain;"
        )

    def scan(self) -> str:
        return f"while (*text++ != {LETTERS[-1]}) {{}} {self.mix('(word)(text - letters)')} text = letters;"

    def countdown(self) -> str:
        return f"do {{ {self.mix('n')} sink = x; }} while (--n); n = (x & 3) + 1;"

    def fuse(self) -> str:
        return f"while (--fuse) {{}} fuse = {self.chance.randrange(1, 6)}; {self.mix('1')}"

    def floats(self) -> str:
        return f"do {{ d = d * d * 0.001; }} while (d > 0.01); {self.mix('(word)(d * 1e9)')} d = x & 63;"

    def nest(self) -> str:
        return (
            f"do {{ do {{ sink = ++x; }} while (x & {self.chance.choice([1, 3])}); }} while (--n); "
            "n = (x >> 4 & 3) + 1;"
        )

    def switch(self) -> str:
        done = self.name()
        cases = []
        for letter in LETTERS[:-1]:
            action = self.chance.choice(
                ["continue;", f"sink {self.chance.choice('+^*-')}= {letter + 3}; break;"]
            )
            cases.append(f"case {letter}: {action}")
        cases.append(f"case {LETTERS[-1]}: goto {done};")
        self.chance.shuffle(cases)
        default = self.chance.choice(["", "default: __builtin_unreachable();"])
        return (
            f"for (;;) switch (text[place++]) {{ {' '.join(cases)} {default} }} "
            f"{done}: place = 0; {self.mix('sink')}"
        )

    def computed_goto(self) -> str:
        top, add, done, table = (self.name() for _ in range(4))
        labels = [f"&&{self.chance.choice([top, add])}" for _ in range(LETTERS[-1])]
        return (
            f"static const void* const {table}[] = {{{', '.join(labels)}, &&{done}}}; "
            f"{top}: sink += 1; goto* {table}[text[place++]]; "
            f"{add}: sink *= 3; goto* {table}[text[place++]]; "
            f"{done}: place = 0; {self.mix('sink')}"
        )

    def two_entries(self) -> str:
        top, middle = self.name(), self.name()
        return (
            f"{top}: if (x & 1) goto {middle}; sink = x; x += 3; "
            f"{middle}: x = x * 5 + 2; if (--n) goto {top}; n = 2;"
        )

    def array(self) -> str:
        array, size = self.name(), self.chance.choice([2, 4, 8, 16, 32])
        return (
            f"volatile word {array}[{size}]; for (int i = 0; i < {size}; ++i) {array}[i] = x + i; "
            + self.mix(f"{array}[x >> 8 & {size - 1}]")
        )

    def growing_array(self) -> str:
        array = self.name()
        return f"{{ volatile word {array}[n]; {array}[n - 1] = x; {self.mix(f'{array}[n - 1] / 3')} }}"

    def arithmetic(self) -> str:
        return self.mix(self.chance.choice(["(x >> 7)", "(word)d", "n", "at->value"]))

    def early_return(self) -> str:
        return f"if (x >> {self.chance.randrange(4, 12)} & 1) {{ {self.ending()} }}"

    def call(self) -> str:
        if not self.calls_left:
            return self.arithmetic()
        self.calls_left -= 1
        callee = self.chance.choice(self.callees)
        direct = f"++calls[{callee}]; x += f{callee}(at, text, x, n, d);"
        return (
            self.chance.choice(
                [
                    direct,
                    f"if (x & 4) {{ {direct} }}",
                    f"do {{ {direct} KEEP(x); }} while (--n > 2); n = 2;",
                    "++calls[60]; x += sum(3, x, d, n);",
                    "++calls[61]; { struct pair p = split(x); x += p.first + (word)p.second; }",
                ]
            )
            + " KEEP(x);"
        )

    def ending(self) -> str:
        if not self.callees or self.chance.random() < 0.5:
            return "return x + 1;"  # LLVM drops the calls of a function that only returns its argument.
        one, other = self.chance.choices(self.callees, k=2)
        arguments = "(at, text, x, n, d)"
        return self.chance.choice(
            [
                f"++calls[{one}]; return f{one}{arguments};",
                f"calls[{one}] += x >> 3 & 1; return x >> 3 & 1 ? f{one}{arguments} : x;",
                f"++calls[x & 2 ? {one} : {other}]; return table[x & 2 ? {one} : {other}]{arguments};",
                f"{{ function* volatile near[2] = {{f{one}, f{other}}}; ++calls[x & 1 ? {other} : {one}]; "
                f"return near[x & 1]{arguments}; }}",
            ]
        )


def _data(chance: random.Random) -> str:
    slots = chance.sample(range(4), 4) + chance.choices(range(4), k=chance.randrange(3))
    links = ", ".join(
        f"{{{f'&links[{index + 1}]' if index + 1 < len(slots) else 0}, {slot}, {chance.randrange(1, 200)}}}"
        for index, slot in enumerate(slots)
    )
    text = [*chance.choices(LETTERS[:-1], k=chance.randrange(1, TEXT_BYTES)), LETTERS[-1]]
    return (
        f"const struct link links[{len(slots)}] = {{{links}}};\nconst struct link* volatile chain = links;\n"
        f"const unsigned char bytes[] = {{{', '.join(map(str, text))}}};\n"
        "const unsigned char* volatile letters = bytes;\n"
    )


def generate(seed: int) -> str:
    chance = random.Random(seed)
    count = chance.randrange(4, 13)
    numbers = range(count)
    source = [PRELUDE, _data(chance), f"function {', '.join(f'f{n}' for n in numbers)};"]
    source.append(f"function* const table[] = {{{', '.join(f'f{n}' for n in numbers)}}};")
    source.append(
        "FUNCTION word sum(int count, ...) { va_list list; va_start(list, count); "
        "word x = va_arg(list, word); x += (word)va_arg(list, double); x += va_arg(list, word); "
        "va_end(list); return x + count; }\n"
        "FUNCTION struct pair split(word x) { return (struct pair){x >> 8, x & 255}; }"
    )
    source += [
        f"FUNCTION word f{n}({PARAMETERS}) {{\n  {_Function(chance, n, count).body()}\n}}" for n in numbers
    ]
    # With many rounds, the controller changes tiers meanwhile.
    source.append(f"""int main(void) {{
  word x = {seed};
  for (int round = 0; round < {chance.choice([3, 30, 1000])}; ++round) {{
    for (int number = 0; number < {count}; ++number) {{
      ++calls[number];
      x = x * 31 + table[number](chain, letters, x, (x >> 9 & 3) + 1, x >> 5 & 63);
      KEEP(x);
    }}
  }}
  for (int number = 0; number < {count}; ++number) printf("f%d %lu\\n", number, calls[number]);
  printf("sum %lu\\nsplit %lu\\nmain 1\\nresult: %lu\\n", calls[60], calls[61], x);
  return x & 63;
}}
""")
    return "\n".join(source)


def true_calls(output: str) -> dict[str, int]:
    return {name: int(calls) for name, calls in re.findall(r"(?m)^(\w+) (\d+)$", output) if int(calls)}


def functions_with_computed_gotos(source: str) -> set[str]:
    bodies = re.findall(r"(?ms)^FUNCTION word (f\d+)\(.*?\{\n(.*?)^\}", source)
    return {name for name, body in bodies if "goto*" in body}
