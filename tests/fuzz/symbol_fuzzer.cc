// Demangles a symbol, and shortens and looks up its name.
#include <string>
#include <string_view>

#include "base/names/cxx_name.h"
#include "base/names/name_query.h"
#include "base/names/spellings.h"
#include "base/text.h"
#include "fuzz/require.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using flip::fuzz::Require;
  const std::string_view symbol(reinterpret_cast<const char*>(data), size);
  Require(flip::cxx_names::Demangle(symbol).value_or("").size() <= flip::cxx_names::kMaxNameBytes,
          "a name stays within its limit");
  const std::string name = flip::ReportedName(symbol);
  const std::string shown = flip::Printable(name);
  Require(flip::IsUtf8(shown), "a printed name is UTF-8");
  flip::NameQuery query(shown);
  query.Offer(0, {.name = name, .symbol = symbol});
  Require(shown.empty() || !query.found().empty(), "a printed name finds its function");
  return 0;
}
