#include <flip/region.h>

#include <string_view>

#include "common.h"

TRACED void leaf() { spin(1); }

TRACED void fail() {
  const flip::Region region("failing");
  leaf();
  throw 1;
}

int main() {
  for (int i = 0; i < 4; ++i) {
    const flip::Phase phase(std::string_view("attempts").substr(0, 7));
    try {
      fail();
    } catch (int) {
      leaf();
    }
  }
  leaf();
}
