// Built with sleds to seed the ELF fuzzer: it has an entry, an exit and a tail exit.
__attribute__((noinline)) int Callee(int value) { return value + 1; }

int Caller(int value) { return Callee(value * 2); }
