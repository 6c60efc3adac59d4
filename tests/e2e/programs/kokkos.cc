// Kernels, regions and copies of Kokkos, each from a known function. The first argument chooses the rounds.
#include <Kokkos_Core.hpp>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

using Vector = Kokkos::View<double*>;

#define APART extern "C" __attribute__((noinline))

APART void fill(const Vector& v) {
  Kokkos::parallel_for("ramp", v.size(), [=](int i) { v(i) = i; });
}

APART double sum(const Vector& v) {
  double total = 0;
  Kokkos::parallel_reduce("dot", v.size(), [=](int i, double& part) { part += v(i) * v(i); }, total);
  return total;
}

APART void accumulate(const Vector& v) {
  Kokkos::parallel_scan("prefix", v.size(), [=](int i, double& part, bool last) {
    part += v(i);
    if (last) v(i) = part;
  });
}

APART void save(const Vector& to, const Vector& from) { Kokkos::deep_copy(to, from); }

APART void save_half(const Vector& to, const Vector& from) {
  const auto half = std::make_pair(size_t{0}, from.size() / 2);
  Kokkos::deep_copy(Kokkos::subview(to, half), Kokkos::subview(from, half));
}

APART void fail() {
  try {
    Kokkos::parallel_for("throws", 1, [](int) { throw std::runtime_error("no"); });
  } catch (const std::runtime_error&) {
    std::puts("caught");
  }
}

int main(int argc, char** argv) {
  if (std::getenv("OWN_CALLBACK") != nullptr)
    Kokkos::Tools::Experimental::set_push_region_callback([](const char* name) { std::puts(name); });
  if (const char* variable = std::getenv("PASS_ON")) {
    Kokkos::InitArguments arguments;
    arguments.tool_lib = std::getenv(variable);
    Kokkos::initialize(arguments);
  }
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const Vector a("a", 100);
  const Vector b("b", 100);
  double total = 0;
  for (int round = std::atoi(argv[1]); round > 0; --round) {
    Kokkos::Profiling::pushRegion("step");
    fill(a);
    total += sum(a);
    accumulate(a);
    save(b, a);
    Kokkos::Profiling::popRegion();
    save_half(b, a);
  }
  for (int i = 0; i < 3; ++i) fail();
  std::printf("%g\n", total);
  return std::system("echo tools: $KOKKOS_TOOLS_LIBS $KOKKOS_PROFILE_LIBRARY");
}
