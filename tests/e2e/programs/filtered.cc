// Functions with names of several kinds, each called once, for filters to choose from.
#include "filtered.h"

namespace mesh {

struct Grid {
  Grid();
  long Size(const Grid& other, unsigned long scale) const;
  long cells;
};

Grid::Grid() : cells(Twice(2)) {}

long Grid::Size(const Grid& other, unsigned long scale) const { return (cells + other.cells) * scale; }

}  // namespace mesh

extern "C" int plain_c(const int* value) { return *value; }

int main() {
  const mesh::Grid grid;
  const int expected = 8;
  return grid.Size(grid, 1) == plain_c(&expected) ? 0 : 1;
}
