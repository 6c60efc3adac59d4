// One function for each kind of call and of node in a call graph.
#include <stdio.h>
#include <stdlib.h>

#define KEPT extern "C" __attribute__((noinline))

extern "C" int library_entry(int value);

volatile int sink;
volatile int size = 3;

struct Shape {
  virtual int Area() = 0;
  virtual int Corners() = 0;
  virtual int Faces() = 0;
  virtual ~Shape() = default;
};

struct Square : Shape {
  int Area() override { return sink + 1; }
  int Corners() override { return sink + 2; }
  int Faces() override { return sink + 3; }
};

struct Circle : Shape {
  int Area() override { return sink + 4; }
  int Corners() override { return sink + 5; }
  int Faces() override { return sink + 6; }
};

Shape* volatile shape;

__attribute__((noinline)) int Measure() { return shape->Area() + 1; }
__attribute__((noinline)) int Either(bool corners) {
  return (corners ? shape->Corners() : shape->Faces()) + 1;
}

KEPT int leaf(int value) { return sink = value + 7; }
KEPT int jumps(int value) { return leaf(value + 1); }
KEPT int calls_jumper(int value) { return jumps(value) + 1; }

KEPT int in_table(int value) { return value + sink + 8; }
KEPT int stored(int value) { return value + sink + 9; }
int (*volatile handlers[2])(int) = {in_table, nullptr};
KEPT int dispatches(int index) { return handlers[index](index) + 1; }

KEPT int compares(const void* left, const void* right) { return *(const int*)left - *(const int*)right; }
KEPT int sorts() {
  int values[] = {sink, 2, 1};
  qsort(values, 3, sizeof *values, compares);
  return values[0];
}

KEPT double nested(double sum) {
  for (int i = 0; i < size; ++i) {
    for (int j = 0; j < size; ++j) sum = sum * 0.5 + sink;
  }
  for (int i = 0; i < size; ++i) sink = i;
  return sum;
}

KEPT int switches(int value) {
  switch (value) {
    case 0:
      return leaf(1) + 1;
    case 1:
      return leaf(5) * 3;
    case 2:
      return sink - 4;
    case 3:
      return sink ^ 9;
    case 4:
      return leaf(8) - 2;
    case 5:
      return sink * 11;
    default:
      return 0;
  }
}

KEPT __attribute__((cold)) void complains(int value) { printf("odd %d\n", value); }
KEPT int has_cold_part(int value) {
  if (value == 1) complains(value);
  return leaf(value) + value;
}

inline __attribute__((always_inline)) int Vanishes(int value) { return sink = value * 6; }
int Both(int value) { return sink = value * 7; }
inline __attribute__((noinline)) int DeclaredInline(int value) { return sink = value * 9; }
KEPT int inlines(int value) { return Vanishes(value) + Both(value) + DeclaredInline(value); }

int main(int argc, char**) {
  handlers[1] = stored;
  int sum = 0;
  for (int round = 0; round < 2; ++round) {
    shape = round == 0 ? static_cast<Shape*>(new Square) : new Circle;
    sum += Measure() + Either(argc == round) + dispatches(round);
    delete shape;
  }
  sum +=
      calls_jumper(argc) + sorts() + (int)nested(argc) + switches(argc) + has_cold_part(argc) + inlines(argc);
  printf("%d\n", sum + library_entry(argc));
}
