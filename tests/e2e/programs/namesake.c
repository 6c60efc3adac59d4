// The second static function of this name; names.c has the first.
#include "common.h"

TRACED static void namesake(void) { spin(4); }

TRACED void call_namesake(void) {
  for (int i = 0; i < 2000; ++i) namesake();
}
