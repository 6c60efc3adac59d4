#include "base/elf/source_locator.h"

#include <algorithm>
#include <filesystem>
#include <vector>

#include "base/elf/debug_files.h"
#include "base/elf/debug_info.h"
#include "base/elf/sled_map.h"
#include "base/error.h"
#include "base/lists.h"
#include "base/mapped_file.h"
#include "base/text.h"

namespace flip {

struct SourceLocator::ElfFile {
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

  MappedFile file;
  ElfImage image;
};

namespace {

// The places that GDB searches, and then a profile's copies. libdwfl's own search goes on to ask debuginfod
// servers.
std::vector<std::string> DebugFileCandidates(const std::string& module_path, const ElfImage* module,
                                             std::string_view build_id, const std::string& copy_path) {
  const std::string root = "/usr/lib/debug";
  const std::string digits = BuildIdDigits(build_id);
  std::error_code ignored;
  const auto [beside, below] =
      DebugFilesBeside(std::filesystem::weakly_canonical(module_path, ignored), module);
  std::vector<std::string> candidates = {
      root + "/.build-id/" + digits.substr(0, 2) + "/" + digits.substr(2).append(kDebugFileSuffix), beside,
      below, root + beside};
  if (!copy_path.empty())
    candidates.insert(candidates.end(), {copy_path, std::string(copy_path).append(kDebugFileSuffix)});
  return candidates;
}

}  // namespace

SourceLocator::SourceLocator(const std::string& module_path, std::string_view expected_id,
                             const std::string& copy_path)
    : module_(ElfFile::Open(module_path)) {
  const std::string build_id(expected_id.empty() && module_ ? module_->build_id() : expected_id);
  if (!module_) {
    state_ = ModuleState::kUnreadable;
  } else if (module_->build_id() != build_id) {
    state_ = ModuleState::kRebuilt;
    module_.reset();
  }
  // Only a build id proves that a separate file belongs to the module.
  if (has_debug_info() || build_id.empty()) return;
  const ElfImage* image = module_ ? &module_->image : nullptr;
  for (const std::string& path : DebugFileCandidates(module_path, image, build_id, copy_path)) {
    std::unique_ptr<ElfFile> candidate = ElfFile::Open(path);
    if (!candidate || candidate->build_id() != build_id) continue;
    if (path == copy_path) state_ = ModuleState::kFound;
    // One without lines may still have the names that the module lacks.
    if (!module_ || module_->image.stripped() || HasLines(candidate->image)) module_ = std::move(candidate);
    if (has_debug_info()) return;
  }
}

SourceLocator::~SourceLocator() = default;

bool SourceLocator::has_debug_info() const { return module_ && HasLines(module_->image); }

std::string_view SourceLocator::debug_path() const { return module_ ? module_->image.path() : ""; }

DebugInfo* SourceLocator::debug_info() {
  if (!debug_info_ && has_debug_info()) debug_info_ = std::make_unique<DebugInfo>(std::string(debug_path()));
  return debug_info_.get();
}

// Among aliases, a name with code comes first, and then a global one.
const std::vector<ElfSymbol>& SourceLocator::symbols() {
  if (symbols_) return *symbols_;
  symbols_.emplace();
  for (size_t index = 0; module_ && index < module_->image.symbol_count(); ++index) {
    if (const auto symbol = module_->image.FunctionSymbol(index)) symbols_->push_back(*symbol);
  }
  std::ranges::sort(*symbols_, {}, [](const ElfSymbol& symbol) {
    return std::tuple(symbol.address, symbol.size == 0, !symbol.global, symbol.name);
  });
  return *symbols_;
}

std::optional<SourceLocation> SourceLocator::Locate(uint64_t address) {
  return debug_info() != nullptr ? debug_info_->LocateFunction(address) : std::nullopt;
}

std::vector<SourceFrame> SourceLocator::FramesAt(uint64_t address) {
  if (debug_info() == nullptr) return {};
  std::vector<SourceFrame> frames = debug_info_->FramesAt(address);
  if (frames.empty() || frames.back().entry) return frames;
  // Assembly has no entries for its functions, and neither have most under -gline-tables-only.
  const auto after = std::ranges::upper_bound(symbols(), address, {}, &ElfSymbol::address);
  if (after == symbols().begin()) return frames;
  const ElfSymbol& symbol =
      *std::ranges::lower_bound(symbols(), std::prev(after)->address, {}, &ElfSymbol::address);
  if (address - symbol.address < symbol.size) {
    frames.back().symbol = symbol.name;
    frames.back().entry = symbol.address;
  }
  return frames;
}

std::string_view SourceLocator::SymbolAt(uint64_t address) {
  const auto symbol = std::ranges::lower_bound(symbols(), address, {}, &ElfSymbol::address);
  return symbol != symbols().end() && symbol->address == address ? symbol->name : std::string_view();
}

std::vector<std::string> SourceLocator::FilesOf(const SledMap& map) {
  return Transformed(map.functions, [&](const SledFunction& function) {
    return Locate(function.address).value_or(SourceLocation{}).file;
  });
}

}  // namespace flip
