// flip-add-sleds INPUT OUTPUT [FUNCTION_WITHOUT_SLEDS...]
// GCC's driver runs it, as sleds.specs says, and under -pipe both files are "-".

#include <cerrno>
#include <cstring>
#include <fstream>
#include <iostream>
#include <string_view>

#include "toolchain/gcc/add_sleds.h"

namespace {

int Fail(std::string_view verb, std::string_view path) {
  std::cerr << "flip: cannot " << verb << " " << path << ": " << std::strerror(errno) << '\n';
  return 1;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) {
    std::cerr << "flip: flip-add-sleds is for GCC to run; compile with flip cc\n";
    return 1;
  }
  std::ios::sync_with_stdio(false);
  std::cin.tie(nullptr);
  const auto is_pipe = [](std::string_view name) { return name == "-"; };
  std::ifstream input_file;
  std::istream& in = is_pipe(argv[1]) ? std::cin : input_file = std::ifstream(argv[1]);
  if (!in) return Fail("read", argv[1]);
  std::ofstream output_file;
  std::ostream& out = is_pipe(argv[2]) ? std::cout : output_file = std::ofstream(argv[2]);
  if (!out) return Fail("write", argv[2]);

  flip::gcc::AddSleds(in, out, {argv + 3, argv + argc});
  if (in.bad()) return Fail("read", argv[1]);
  return out.flush() ? 0 : Fail("write", argv[2]);
}
