// Linked against two builds of plugin.c.
#include "common.h"

long one_run(long calls);
long two_run(long calls);

int main(void) { printf("%ld %ld\n", one_run(200000), two_run(300000)); }
