#include "base/elf/source_locator.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <algorithm>
#include <filesystem>
#include <unordered_map>
#include <vector>

#include "base/elf/dwarf_file.h"
#include "base/elf/elf_image.h"
#include "base/elf/sled_map.h"
#include "base/error.h"
#include "base/mapped_file.h"
#include "base/text.h"

namespace flip {
namespace {

namespace fs = std::filesystem;

struct ElfFile {
  explicit ElfFile(const std::string& path) : file(path), image(file.bytes(), path) {}

  // Null if the file cannot be read.
  static std::unique_ptr<ElfFile> Open(const std::string& path) {
    try {
      return std::make_unique<ElfFile>(path);
    } catch (const Error&) {
      return nullptr;
    }
  }

  [[nodiscard]] std::string_view build_id() const { return AsText(image.BuildId()); }
  [[nodiscard]] bool HasLines() const {
    return image.FindSection(".debug_line") || image.FindSection(".zdebug_line");
  }

  MappedFile file;
  ElfImage image;
};

// The places that GDB searches. libdwfl's own search goes on to ask debuginfod servers.
std::vector<fs::path> DebugFileCandidates(const fs::path& module_path, const ElfFile* module,
                                          std::string_view build_id) {
  const fs::path root = "/usr/lib/debug";
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string digits;
  for (const unsigned char byte : build_id) digits += {kDigits[byte / 16], kDigits[byte % 16]};
  std::vector<fs::path> candidates = {root / ".build-id" / digits.substr(0, 2) /
                                      (digits.substr(2) + ".debug")};

  std::error_code ignored;
  const fs::path real_path = fs::weakly_canonical(module_path, ignored);
  const fs::path directory = real_path.parent_path();
  std::string name = real_path.filename().string() + ".debug";
  if (const auto link = module != nullptr ? module->image.FindSection(".gnu_debuglink") : std::nullopt) {
    const std::string_view text = AsText(link->bytes);
    name = text.substr(0, text.find('\0'));
  }
  for (const fs::path& place : {directory, directory / ".debug", root / directory.relative_path()}) {
    candidates.push_back(place / name);
  }
  return candidates;
}

uint64_t AddressOf(Dwarf_Line* row) {
  Dwarf_Addr address = 0;
  dwarf_lineaddr(row, &address);
  return address;
}

// The first row for an address is the function's own; later ones may be of code inlined into it.
Dwarf_Line* FirstRowAt(Dwarf_Die& unit, uint64_t address) {
  Dwarf_Lines* rows = nullptr;
  size_t count = 0;
  if (dwarf_getsrclines(&unit, &rows, &count) != 0) return nullptr;
  size_t first = 0;
  for (size_t end = count; first < end;) {
    const size_t middle = first + (end - first) / 2;
    if (AddressOf(dwarf_onesrcline(rows, middle)) < address) {
      first = middle + 1;
    } else {
      end = middle;
    }
  }
  for (; first < count && AddressOf(dwarf_onesrcline(rows, first)) == address; ++first) {
    bool ends_sequence = false;
    dwarf_lineendsequence(dwarf_onesrcline(rows, first), &ends_sequence);
    if (!ends_sequence) return dwarf_onesrcline(rows, first);
  }
  return dwarf_getsrc_die(&unit, address);
}

// Finds an address's compilation unit by the units' own ranges, since Clang writes no .debug_aranges. A
// unit's line table is read when it is first needed.
class LineTables {
 public:
  explicit LineTables(const std::string& path) : dwarf_(path) {
    Dwarf_CU* unit = nullptr;
    Dwarf_Die die;
    while (dwarf_get_units(dwarf_.get(), unit, &unit, nullptr, nullptr, &die, nullptr) == 0) {
      AddRanges(die);
    }
    std::ranges::sort(ranges_, {}, &Range::start);
  }

  std::optional<SourceLocation> Locate(uint64_t address) {
    const auto after = std::ranges::upper_bound(ranges_, address, {}, &Range::start);
    if (after == ranges_.begin() || address >= std::prev(after)->end) return std::nullopt;
    Dwarf_Die& unit = std::prev(after)->unit;
    Dwarf_Line* row = FirstRowAt(unit, address);
    const char* file = dwarf_linesrc(row, nullptr, nullptr);
    int line = 0;
    if (file == nullptr || dwarf_lineno(row, &line) != 0) return std::nullopt;
    return SourceLocation{.file = FullPath(unit, file), .line = static_cast<uint32_t>(line)};
  }

 private:
  struct Range {
    uint64_t start;
    uint64_t end;
    Dwarf_Die unit;
  };

  void AddRanges(Dwarf_Die& unit) {
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(&unit, next, &base, &start, &end)) > 0;) {
      // Linkers move the ranges of dropped code to 0 or 1.
      if (start > 1 && start < end) ranges_.push_back({start, end, unit});
    }
  }

  const std::string& FullPath(Dwarf_Die& unit, const char* file) {
    const auto [entry, added] = full_paths_.try_emplace(file);
    if (added) {
      Dwarf_Attribute attribute;
      const char* directory = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
      // A relative directory comes from -fdebug-prefix-map, and libdw has already put it in front.
      const bool absolute = directory != nullptr && *directory == '/';
      entry->second = (fs::path(absolute ? directory : "") / file).lexically_normal();
    }
    return entry->second;
  }

  DwarfFile dwarf_;
  std::vector<Range> ranges_;
  std::unordered_map<const char*, std::string> full_paths_;  // By the address of libdw's string.
};

}  // namespace

class SourceLocator::Files {
 public:
  Files(const std::string& module_path, std::string_view build_id) : module_(ElfFile::Open(module_path)) {
    if (!module_) {
      state_ = ModuleState::kUnreadable;
    } else if (build_id.empty()) {
      build_id = module_->build_id();
    } else if (module_->build_id() != build_id) {
      state_ = ModuleState::kRebuilt;
      module_.reset();
    }
    // Only a build id proves that a separate file belongs to the module.
    if (has_debug_info() || build_id.empty()) return;
    for (const fs::path& path : DebugFileCandidates(module_path, module_.get(), build_id)) {
      std::unique_ptr<ElfFile> candidate = ElfFile::Open(path);
      if (candidate && candidate->build_id() == build_id) {
        module_ = std::move(candidate);
        return;
      }
    }
  }

  [[nodiscard]] ModuleState state() const { return state_; }
  [[nodiscard]] bool has_debug_info() const { return module_ && module_->HasLines(); }
  [[nodiscard]] std::string_view debug_path() const { return module_ ? module_->image.path() : ""; }

  std::optional<SourceLocation> Locate(uint64_t address) {
    if (!lines_) {
      if (!has_debug_info()) return std::nullopt;
      lines_.emplace(std::string(module_->image.path()));
    }
    return lines_->Locate(address);
  }

  std::string_view SymbolAt(uint64_t address) {
    if (!symbols_) symbols_ = SortedSymbols();
    const auto symbol = std::ranges::lower_bound(*symbols_, address, {}, &ElfSymbol::address);
    return symbol != symbols_->end() && symbol->address == address ? symbol->name : std::string_view();
  }

 private:
  // Among aliases, a name with code comes first, and then a global one.
  [[nodiscard]] std::vector<ElfSymbol> SortedSymbols() const {
    std::vector<ElfSymbol> symbols;
    for (size_t index = 0; module_ && index < module_->image.symbol_count(); ++index) {
      if (const auto symbol = module_->image.FunctionSymbol(index)) symbols.push_back(*symbol);
    }
    std::ranges::sort(symbols, {}, [](const ElfSymbol& symbol) {
      return std::tuple(symbol.address, symbol.size == 0, !symbol.global, symbol.name);
    });
    return symbols;
  }

  ModuleState state_ = ModuleState::kFound;
  std::unique_ptr<ElfFile> module_;  // The separate debug file, where there is one.
  std::optional<LineTables> lines_;
  std::optional<std::vector<ElfSymbol>> symbols_;
};

SourceLocator::SourceLocator(const std::string& module_path, std::string_view build_id)
    : files_(std::make_unique<Files>(module_path, build_id)) {}

SourceLocator::~SourceLocator() = default;

SourceLocator::ModuleState SourceLocator::module_state() const { return files_->state(); }

bool SourceLocator::has_debug_info() const { return files_->has_debug_info(); }

std::string_view SourceLocator::debug_path() const { return files_->debug_path(); }

std::optional<SourceLocation> SourceLocator::Locate(uint64_t address) { return files_->Locate(address); }

std::string_view SourceLocator::SymbolAt(uint64_t address) { return files_->SymbolAt(address); }

std::vector<std::string> SourceLocator::FilesOf(const SledMap& map) {
  std::vector<std::string> files;
  files.reserve(map.functions.size());
  for (const SledFunction& function : map.functions)
    files.push_back(Locate(function.address).value_or(SourceLocation{}).file);
  return files;
}

}  // namespace flip
