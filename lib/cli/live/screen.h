#pragma once

#include <termios.h>

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>

namespace flip::cli::live {

// Takes over the terminal on stdout, and gives it back as it was. One at a time.
class Screen {
 public:
  static constexpr char kQuit = 'q';
  static constexpr char kRedraw = 0;

  struct Size {
    size_t lines;
    size_t columns;
  };

  static bool IsAvailable();

  Screen();
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen();

  [[nodiscard]] static Size size();
  static void Show(const std::string& text);

  // Empty at the deadline. A signal that would end the program gives kQuit, and a new size kRedraw.
  [[nodiscard]] std::optional<char> WaitForKey(std::chrono::steady_clock::time_point deadline) const;

 private:
  std::optional<termios> keyboard_;  // Its earlier settings, if stdin is a terminal.
};

}  // namespace flip::cli::live
