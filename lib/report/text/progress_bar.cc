#include "report/text/progress_bar.h"

#include <absl/strings/str_format.h>
#include <unistd.h>

#include <iostream>
#include <utility>

namespace flip::report {
namespace {

constexpr size_t kLeastSteps = 250;  // Fewer would only flicker.
constexpr size_t kCells = 25;

}  // namespace

ProgressBar::ProgressBar(std::string label) : label_(std::move(label)) {}

ProgressBar::~ProgressBar() {
  if (!line_.empty()) std::cerr << '\r' + std::string(line_.size(), ' ') + '\r';
}

analysis::Progress ProgressBar::Listener() {
  if (isatty(STDERR_FILENO) == 0) return {};
  return [this](size_t done, size_t all) { Draw(done, all); };
}

void ProgressBar::Draw(size_t done, size_t all) {
  if (all < kLeastSteps) return;
  const size_t filled = kCells * done / all;
  std::string line = absl::StrFormat("%s [%s%s] %3d%%", label_, std::string(filled, '#'),
                                     std::string(kCells - filled, ' '), 100 * done / all);
  if (line == line_) return;
  line_ = std::move(line);
  std::cerr << '\r' + line_;
}

}  // namespace flip::report
