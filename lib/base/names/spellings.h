// The forms that a function's name takes in reports.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace flip {

// Replaces each outermost pair of brackets that holds anything, as in `f<int>` to `f<...>`. The brackets in
// an operator's name stay.
std::string ElideBrackets(std::string_view name, char open, char close, std::string_view replacement);

// A qualified name without return type, template arguments and parameters: `Grid::solve`.
std::string BareName(std::string_view name);

// Printable, and without the standard library's inner namespaces.
std::string PlainSpelling(std::string_view name);

// A function that a compiler has made of an OpenMP construct.
struct Outlined {
  std::string_view parent;  // The symbol of the function that holds the construct; may be empty.
  std::string tag;          // What follows the parent's name, as in `solve(Grid&) [OpenMP 2]`.
};

std::optional<Outlined> ParseOutlined(std::string_view symbol);

// What reports call the function, as far as its symbol tells.
std::string ReportedName(std::string_view symbol);

}  // namespace flip
