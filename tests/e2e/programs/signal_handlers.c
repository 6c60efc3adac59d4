// Handlers with sleds interrupt a thread that spends most of its time in FLIP, and call what it calls.
#include <sys/time.h>

#include "common.h"

enum { kRounds = 500000 };

static volatile long alarms;
static volatile long profs;

TRACED void leaf(void) { spin(1); }
TRACED void hot(void) { leaf(); }

TRACED void on_alarm(int signal_number) {
  ++alarms;
  leaf();
}

TRACED void on_prof(int signal_number) {
  ++profs;
  leaf();
}

int main(void) {
  handle(SIGALRM, on_alarm, SA_RESTART);
  handle(SIGPROF, on_prof, SA_RESTART);
  const struct itimerval often = {{0, 100}, {0, 100}};
  REQUIRE(setitimer(ITIMER_REAL, &often, NULL) == 0 && setitimer(ITIMER_PROF, &often, NULL) == 0);

  long rounds = 0;
  for (; rounds < kRounds || alarms < 300 || profs < 3; ++rounds) hot();

  sigset_t all;
  block_all_signals(&all);
  tell("hot", rounds);
  tell("on_alarm", alarms);
  tell("on_prof", profs);
  tell("leaf", rounds + alarms + profs);
}
