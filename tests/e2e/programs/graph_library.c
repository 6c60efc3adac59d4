// A library for graph_program.cc.
__attribute__((noinline)) static int namesake(int value) { return value * 3; }

int library_entry(int value) { return namesake(value) + 1; }
