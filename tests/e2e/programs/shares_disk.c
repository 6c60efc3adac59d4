// A program with files of its own, beside its profile.
#include <fcntl.h>
#include <flip/flip.h>

#include "common.h"

TRACED void leaf(void) { spin(1); }

static INLINED void leaves(void) {
  for (long i = rounds_or(1); i > 0; --i) leaf();
}

static INLINED void touch(const char* name) { REQUIRE(fclose(fopen(name, "w")) == 0); }

static INLINED void await(const char* name) {
  while (access(name, F_OK) != 0) usleep(1000);
}

UNTRACED static void ends(void) { leaves(); }

UNTRACED static void waits(void) {
  leaves();
  touch("started");
  await("go");
}

UNTRACED static void leaves_child(void) {
  if (fork() == 0) waits();
}

UNTRACED static void saves_result(void) {
  static const char kResult[32 << 10];
  leaves();
  const int file = open("result", O_WRONLY | O_CREAT, 0666);
  REQUIRE(write(file, kResult, sizeof kResult) == sizeof kResult);
}

// However late the trace's writer wakes, it then writes many chunks. A cut drops a whole one.
UNTRACED static void flushes(void) {
  for (int i = 0; i < 10; ++i) {
    leaves();
    flip_snapshot();
  }
}

UNTRACED static void fills_disk(void) {
  static const char kBlock[4096];
  flushes();
  const int file = open("filler", O_WRONLY | O_CREAT, 0666);
  while (write(file, kBlock, sizeof kBlock) > 0) continue;
  REQUIRE(errno == ENOSPC);
}

UNTRACED static void remakes_folder(void) {
  REQUIRE(system("rm -r out && mkdir out && echo 1 >out/result") == 0);
  leaves();
}

int main(int argc, char** argv) {
  CASE(ends)
  CASE(waits)
  CASE(leaves_child)
  CASE(saves_result)
  CASE(flushes)
  CASE(fills_disk)
  CASE(remakes_folder)
  return 1;
}
