// How many rows and columns a report in text gets.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace flip::cli {

struct TextSize {
  size_t columns = 100;
  std::optional<size_t> terminal_lines;
};

// Fits the terminal, if that is where `output` goes.
TextSize TextSizeFor(const std::string& output);

// The rows that --limit asks for, where nothing means all. Throws Error, also if the format is not text.
std::optional<size_t> ChooseRows(const std::optional<std::string>& limit, const std::string& format,
                                 std::optional<size_t> usual_rows);

}  // namespace flip::cli
