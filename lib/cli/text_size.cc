#include "cli/text_size.h"

#include <absl/strings/numbers.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "report/files/output_file.h"

namespace flip::cli {

TextSize TextSizeFor(const std::string& output) {
  winsize window{};
  if (!report::IsStandardOutput(output) || ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) != 0 ||
      window.ws_col == 0) {
    return {};
  }
  return {.columns = std::clamp<size_t>(window.ws_col, 60, 160), .terminal_lines = window.ws_row};
}

std::optional<size_t> ChooseRows(const std::optional<std::string>& limit, const std::string& format,
                                 std::optional<size_t> usual_rows) {
  if (!limit) return usual_rows;
  if (format != "text") throw Error("--limit shortens only the text report; " + format + " holds every row");
  size_t rows = 0;
  if (!absl::SimpleAtoi(*limit, &rows)) {
    throw Error("--limit " + Quoted(*limit) + " is not a number of rows; give one such as 50, or 0 for all");
  }
  return rows == 0 ? std::nullopt : std::optional(rows);
}

}  // namespace flip::cli
