// Part of probe.c: a function that the compiler takes for a library's.
#pragma once
#pragma GCC system_header

static CALLED void InSystemHeader(void) { results[0] = 1; }
