#include "runtime/services/tool/regions.h"

#include <array>
#include <charconv>
#include <memory>
#include <string>
#include <vector>

#include "base/names/demangle.h"
#include "runtime/services/mpi/mpi.h"
#include "runtime/services/regions/regions.h"

namespace flip::runtime {
namespace {

// For each function of a module, one more than the index of its symbol.
using SymbolIndices = std::vector<uint32_t>;

constinit std::array<std::atomic<const SymbolIndices*>, kMaxModules> symbols_by_module{};
constinit std::atomic<uint32_t> next_id = 0;

const Module& ModuleOf(FunctionId function) {
  return *Modules()[format::ModuleOf(Functions()[function].key)];
}

SymbolIndices FindSymbols(const Module& module) {
  SymbolIndices indices(FunctionsOf(module).size());
  for (size_t i = 0; module.image && i < module.image->symbol_count(); ++i) {
    const FunctionId function = FunctionAt(module, module.image->SymbolAddress(i));
    if (function == kNoFunction) continue;
    uint32_t& index = indices[function - module.first_function];
    const std::optional<ElfSymbol> symbol = module.image->FunctionSymbol(i);
    if (symbol && (index == 0 || (symbol->global && !module.image->FunctionSymbol(index - 1)->global)))
      index = i + 1;
  }
  return indices;
}

std::string_view SymbolOf(const Module& module, FunctionId function) {
  std::atomic<const SymbolIndices*>& known = symbols_by_module[module.index];
  if (known == nullptr) {
    const auto* found = new SymbolIndices(FindSymbols(module));
    if (const SymbolIndices* none = nullptr; !known.compare_exchange_strong(none, found)) delete found;
  }
  const uint32_t index = (*known)[function - module.first_function];
  return index != 0 ? module.image->FunctionSymbol(index - 1).value_or(ElfSymbol{}).name : "";
}

std::string AddressName(const Module& module, FunctionId function) {
  std::array<char, 16> digits{};
  std::to_chars(digits.begin(), digits.end(), format::AddressOf(Functions()[function].key), 16);
  return module.path.substr(module.path.rfind('/') + 1) + "+0x" + digits.data();
}

// A plug-in's own names vanish when it is closed.
const char* Kept(std::string_view text) {
  char* copy = new char[text.size() + 1];
  copy[text.copy(copy, text.size())] = 0;
  return copy;
}

}  // namespace

void DescribeRegion(FunctionId function, flip_tool_region& region) {
  if (function < kFirstSledFunction) {
    region.kind = FLIP_TOOL_NAMED_REGION;
    region.name = Kept(NameOf(function));
    region.symbol = region.module = "";
  } else {
    const Module& module = ModuleOf(function);
    const std::string_view symbol = SymbolOf(module, function);
    region.kind = IsMpiWrappers(module) ? FLIP_TOOL_MPI_CALL : FLIP_TOOL_FUNCTION;
    region.name = Kept(symbol.empty() ? AddressName(module, function) : Demangle(symbol));
    region.symbol = Kept(symbol);
    region.module = module.path.c_str();
  }
  region.address = AddressOf(function);
  region.id = next_id++;
}

const void* AddressOf(FunctionId function) {
  if (function < kFirstSledFunction) return nullptr;
  return reinterpret_cast<const void*>(ModuleOf(function).bias +
                                       format::AddressOf(Functions()[function].key));
}

}  // namespace flip::runtime
