#pragma once

#include <initializer_list>
#include <iosfwd>
#include <string_view>

#include "report/json/writer.h"

namespace flip::report::html {

// Writes a page whose scripts make all of its content from `data`. Users' text is nowhere but in there.
void WriteDocument(const JsonValue& data, std::initializer_list<std::string_view> scripts, std::ostream& out);

}  // namespace flip::report::html
