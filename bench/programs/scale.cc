// The program that `bench/run scale` profiles. Its first argument picks what it does and prints.

#include <algorithm>
#include <barrier>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <iostream>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

// A step calls the first of the steps that it is given and hands it the rest. A null step ends the path.
struct Path {
  void (*next)(const Path*) = nullptr;
};

extern "C" const size_t kStepCount;
extern "C" const Path kSteps[];

namespace {

using Clock = std::chrono::steady_clock;

int64_t StatusKib(std::string_view field) {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(field)) return std::stoll(line.substr(field.size()));
  }
  throw std::runtime_error("the kernel does not report " + std::string(field));
}

void CallEveryStep() {
  const Path end;
  for (const Path& step : std::span(kSteps, kStepCount)) step.next(&end);
}

// Two levels of a hundred different functions below each of up to a hundred roots: 10,101 call paths a root.
void CallEveryPath(size_t roots) {
  constexpr size_t kWidth = 100;
  const std::span steps(kSteps, kStepCount);
  for (const Path& first : steps.subspan(0, std::min(roots, kWidth))) {
    for (const Path& second : steps.subspan(kWidth, kWidth)) {
      for (const Path& third : steps.subspan(2 * kWidth, kWidth)) {
        const Path rest[] = {second, third, {}};
        first.next(rest);
      }
    }
  }
}

int64_t KibAddedByThreads(int count) {
  CallEveryStep();  // Brings in the code, which the threads share.
  const int64_t before = StatusKib("VmRSS:");
  std::barrier meeting(count + 1);
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int i = 0; i < count; ++i) {
    threads.emplace_back([&meeting] {
      CallEveryStep();
      meeting.arrive_and_wait();
      meeting.arrive_and_wait();
    });
  }
  meeting.arrive_and_wait();
  const int64_t after = StatusKib("VmRSS:");
  meeting.arrive_and_wait();
  return after - before;
}

int64_t PeakKibAfterWorkingUntil(Clock::time_point start, double seconds) {
  while (Clock::now() - start < std::chrono::duration<double>(seconds)) CallEveryStep();
  return StatusKib("VmHWM:");
}

}  // namespace

int main(int argc, char** argv) {
  const Clock::time_point start = Clock::now();
  const std::string_view mode = argc > 1 ? argv[1] : "";
  if (mode == "start") {
    std::cout << std::chrono::nanoseconds(start.time_since_epoch()).count() << '\n';
  } else if (mode == "threads" && argc == 3) {
    std::cout << KibAddedByThreads(std::stoi(argv[2])) << '\n';
  } else if (mode == "growth" && argc == 4) {
    const int64_t early = PeakKibAfterWorkingUntil(start, std::stod(argv[2]));
    const int64_t late = PeakKibAfterWorkingUntil(start, std::stod(argv[3]));
    std::cout << late - early << '\n';
  } else if (mode == "rounds" && argc == 3) {
    for (int i = std::stoi(argv[2]); i > 0; --i) CallEveryStep();
  } else if (mode == "tree" && argc == 3) {
    CallEveryPath(std::stoul(argv[2]));
  } else {
    std::cerr << "usage: " << argv[0]
              << " start | threads COUNT | growth EARLY_S LATE_S | rounds COUNT | tree ROOTS\n";
    return 2;
  }
}
