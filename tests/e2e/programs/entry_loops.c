// Functions whose first instruction is the head of a loop. Each is called 7 times.

#include <stdio.h>

#define FUNCTION __attribute__((noinline))

struct link {
  const struct link* next;
  long slot;
  long value;
};

volatile long fuse;
volatile long tally[4];

// The array lies in the red zone, and is live at the loop's head.
FUNCTION long fills_array(const struct link* at) {
  long slots[4];
  do {
    slots[at->slot] = at->value;
    at = at->next;
  } while (at);
  return slots[0] + 10 * slots[1] + 100 * slots[2] + 1000 * slots[3];
}

// Without parameters, debug information does not fill the first block either.
FUNCTION void burns(void) {
  while (--fuse) {
  }
}

// At fixed addresses, its jump table leads to the head too.
FUNCTION void switches(const char* text) {
  for (;;) {
    switch (text[fuse++]) {
      case 'a':
        tally[0] += 1;
        return;
      case 'b':
        continue;
      case 'c':
        tally[1] *= 3;
        return;
      case 'd':
        tally[2] -= 2;
        return;
      case 'e':
        tally[3] ^= 5;
        return;
      case 'f':
        continue;
      default:
        return;
    }
  }
}

// The table's entry for 'd' leads to the end of the function, and those behind it to the head.
FUNCTION void switches_with_gap(const char* text) {
  for (;;) {
    switch (text[fuse++]) {
      case 'a':
        tally[0] += 2;
        return;
      case 'b':
        tally[2] += 1;
        continue;
      case 'c':
        tally[1] *= 5;
        return;
      case 'e':
        tally[3] ^= 6;
        return;
      case 'f':
        continue;
      case 'g':
        tally[2] -= 3;
        return;
      default:
        __builtin_unreachable();
    }
  }
}

// With a section for each block, only the table tells of the one that jumps back.
FUNCTION void switches_and_goes_on(const char* text) {
  for (;;) {
    switch (text[fuse++]) {
      case 'a':
        tally[0] += 3;
        return;
      case 'b':
        tally[2] += 2;
        continue;
      case 'd':
        tally[1] *= 7;
        return;
      case 'f':
        tally[3] ^= 9;
        continue;
      case 'g':
        tally[2] -= 4;
        return;
      default:
        return;
    }
  }
}

FUNCTION long calls_afterwards(const char* text) {
  while (*text++ != 'c') {
  }
  return printf("%s\n", text) + 1;
}

FUNCTION long jumps_afterwards(const char* text) {
  while (*text++ != 'f') {
  }
  return calls_afterwards(text);
}

const void* const* volatile labels;

// The first label can have the function's own address.
FUNCTION void interprets(const void* const* code) {
  static const void* const own_labels[] = {&&next, &&add, &&stop};
next:
  labels = own_labels;
  if (!code) return;
  goto* code[fuse++];
add:
  tally[0] += 7;
  goto* code[fuse++];
stop:
  tally[1] += 1;
}

const struct link links[] = {{&links[1], 2, 3}, {&links[2], 0, 1}, {&links[3], 3, 4}, {0, 1, 2}};
const struct link* volatile chain = links;
const char* volatile letters = "bfbbfcxyz";
const void* const* volatile no_code;

int main(void) {
  interprets(no_code);
  const void* code[] = {labels[0], labels[1], labels[0], labels[0], labels[2]};
  const void* const* volatile program = code;
  for (int i = 0; i < 7; ++i) {
    fuse = 100;
    burns();
    switches_with_gap(letters);
    fuse = 0;
    switches_and_goes_on(letters);
    fuse = 0;
    switches(letters);
    printf("%ld %ld %ld\n", fuse, fills_array(chain), jumps_afterwards(letters));
    fuse = 0;
    if (i > 0) interprets(program);
    printf("%ld %ld\n", tally[0], tally[1]);
  }
  return 0;
}
