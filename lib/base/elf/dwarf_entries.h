// What an entry of DWARF says about a function. What it does not say is empty.
#pragma once

#include <elfutils/libdw.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace flip {

// The entry that describes the function as the source has it.
Dwarf_Die OriginOf(Dwarf_Die die);

std::string_view TextOf(Dwarf_Die& die, int name);  // Of the attribute `name`.
std::string_view ProducerOf(Dwarf_Die& die);        // The compiler and its flags.
bool IsInCxx(Dwarf_Die& die);

std::string PlainName(Dwarf_Die& origin);  // Without scopes and template arguments.
std::string SymbolOf(Dwarf_Die& origin);
std::string FileOf(Dwarf_Die& origin);
std::optional<bool> InlineByAttribute(Dwarf_Die& origin);  // Whether it was declared inline.

// The file that an attribute such as DW_AT_call_file names, and the unit that lists it. Null for none.
const char* FileNamedBy(Dwarf_Die& die, int name, Dwarf_Die& unit);
// Of a file that the unit lists. Absolute, unless the compiler recorded no directory.
std::filesystem::path PathIn(Dwarf_Die& unit, const char* file);

}  // namespace flip
