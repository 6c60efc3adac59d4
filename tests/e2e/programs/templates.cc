// Ordinary C++ with hundreds of small functions, whose counts only an oracle can know.
#include <stdio.h>

#include <algorithm>
#include <map>
#include <vector>

struct Shape {
  virtual ~Shape() = default;
  virtual long Area() const = 0;
};

struct Square : Shape {
  explicit Square(long side) : side(side) {}
  long Area() const override {
    if (side % 97 == 0) throw side;
    return side * side;
  }
  long side;
};

std::map<long, long> histogram = {{0, 1}};

int main() {
  std::vector<Shape*> shapes;
  for (long i = 0; i < 5000; ++i) shapes.push_back(new Square(i * 7919 % 1009));
  std::vector<long> areas;
  for (const Shape* shape : shapes) {
    try {
      areas.push_back(shape->Area());
    } catch (long side) {
      ++histogram[side];
    }
    delete shape;
  }
  std::sort(areas.begin(), areas.end(), [](long a, long b) { return a % 1000 < b % 1000; });
  for (const long area : areas) ++histogram[area % 501];
  printf("%zu %ld\n", histogram.size(), areas[areas.size() / 2]);
}
