#pragma once

#include <iosfwd>
#include <span>
#include <string>
#include <vector>

namespace flip::report {

// Sorted patterns for these symbols, under each name that Score-P's instrumenters may know them by.
std::vector<std::string> ScorepPatterns(std::span<const std::string> symbols);

// An allow-list. `comment` is one line.
void WriteScorepFilter(const std::vector<std::string>& patterns, const std::string& comment,
                       std::ostream& out);

}  // namespace flip::report
