#include "cli/live/screen.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <string_view>

#include "base/text.h"

namespace flip::cli::live {
namespace {

// The alternate screen, without cursor and without wrapping.
constexpr const char* kEnter = "\033[?1049h\033[?25l\033[?7l";
constexpr const char* kLeave = "\033[?7h\033[?25h\033[?1049l";

volatile std::sig_atomic_t quits = 0;

void OnSignal(int signal) {
  if (signal != SIGWINCH) quits = 1;
}

}  // namespace

bool Screen::IsAvailable() {
  const char* kind = std::getenv("TERM");
  return isatty(STDOUT_FILENO) != 0 && kind != nullptr && std::string_view(kind) != "dumb";
}

Screen::Screen() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGWINCH}) std::signal(signal, OnSignal);
  if (termios settings{}; tcgetattr(STDIN_FILENO, &settings) == 0) {
    keyboard_ = settings;
    settings.c_lflag &= ~(ICANON | ECHO);
    settings.c_cc[VMIN] = 1;
    settings.c_cc[VSUSP] = _POSIX_VDISABLE;  // Ctrl-Z would leave the shell without echo.
    tcsetattr(STDIN_FILENO, TCSANOW, &settings);
  }
  std::cout << kEnter << std::flush;
}

Screen::~Screen() {
  std::cout << kLeave << std::flush;
  if (keyboard_) tcsetattr(STDIN_FILENO, TCSANOW, &*keyboard_);
}

Screen::Size Screen::size() {
  winsize window{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) != 0 || window.ws_row == 0 || window.ws_col == 0)
    return {24, 80};
  return {window.ws_row, window.ws_col};
}

// Writing over the old text does not flicker, as clearing it first would.
void Screen::Show(const std::string& text) {
  std::cout << "\033[H" << ReplaceAll(text, "\n", "\033[K\n") << "\033[J" << std::flush;
}

std::optional<char> Screen::WaitForKey(std::chrono::steady_clock::time_point deadline) const {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
  pollfd input{.fd = keyboard_ ? STDIN_FILENO : -1, .events = POLLIN, .revents = 0};
  const int ready = quits != 0 ? 0 : poll(&input, 1, std::max<int>(static_cast<int>(left.count()), 0));
  if (quits != 0) return kQuit;
  if (ready == 0) return std::nullopt;
  char key = kRedraw;
  return ready < 0 || read(STDIN_FILENO, &key, 1) == 1 ? key : kQuit;
}

}  // namespace flip::cli::live
