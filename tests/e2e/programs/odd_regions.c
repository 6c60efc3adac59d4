// Regions whose names differ only where text cannot show it. The nth is begun n times.
#include <flip/flip.h>
#include <string.h>

static void Repeat(const char* name) {
  static int count = 0;
  ++count;
  for (int i = 0; i < count; ++i) {
    flip_region_begin(name);
    flip_region_end(name);
  }
}

int main(void) {
  Repeat("L\xf6sung");
  Repeat("L\xe4sung");
  Repeat("L\\xe4sung");
  Repeat("L\xef\xbf\xbdsung");
  Repeat("Gr\xf6\xdfr");
  char name[1300] = "x";
  for (int i = 0; i < 600; ++i) strcat(name, "\xc3\xbc");
  Repeat(name);
  Repeat(strcat(name, "!"));
  return flip_pin(name, FLIP_TIER_AUTO) != 0;
}
