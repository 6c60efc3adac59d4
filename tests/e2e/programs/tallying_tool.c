// A tool that tells how many calls it has heard of, and how many of them it has seen return.
#include <flip/tool.h>

#include "common.h"

static long enters, returns;

TRACED static void tally_enter(const struct flip_tool_event* event) { ++enters; }
TRACED static void tally_exit(const struct flip_tool_event* event) { returns += event->flags == 0; }

static void tell_tallies(void) {
  tell("enters", enters);
  tell("returns", returns);
}

const struct flip_tool flip_tool_definition = {
    .version = FLIP_TOOL_VERSION, .process_end = tell_tallies, .enter = tally_enter, .exit = tally_exit};
