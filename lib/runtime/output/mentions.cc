#include "runtime/output/mentions.h"

#include <array>
#include <utility>

namespace flip::runtime {
namespace {

uint64_t HashOf(FunctionKey function) { return Scatter(static_cast<uint64_t>(function)); }

template <typename Wanted>
void AddSymbols(const Module& module, format::Writer& writer, Wanted wanted) {
  const auto add = [&](const auto& symbol) {
    const FunctionKey key = format::MakeFunctionKey(module.index, symbol.address);
    if (wanted(key)) writer.Add(format::SymbolRecord{key, symbol.global, symbol.size == 0}, {symbol.name});
  };
  if (module.image && module.saved_symbols == nullptr) {
    for (size_t i = 0; i < module.image->symbol_count(); ++i) {
      if (!wanted(format::MakeFunctionKey(module.index, module.image->SymbolAddress(i)))) continue;
      if (const auto symbol = module.image->FunctionSymbol(i)) add(*symbol);
    }
  }
  // Not an `else`: the module may have been closed during that loop.
  if (const std::vector<SavedSymbol>* symbols = module.saved_symbols) {
    for (const SavedSymbol& symbol : *symbols) add(symbol);
  }
}

}  // namespace

FunctionKey Mentions::Add(FunctionKey function) {
  if (!format::IsMarker(function) && !Contains(function)) table_.Add({HashOf(function), nullptr, function});
  return function;
}

bool Mentions::Contains(FunctionKey function) const {
  return table_.Find(HashOf(function),
                     [&](const Mention& mention) { return mention.function == function; }) != nullptr;
}

void Mentions::Describe(const Orders& orders, format::Writer& writer) const {
  std::array<uint64_t, kMaxModules / 64> modules_mentioned{};
  for (uint32_t i = 0; i < table_.size(); ++i) {
    const FunctionKey key = table_[i].function;
    const Module& module = *Modules()[format::ModuleOf(key)];
    uint64_t& word = modules_mentioned[module.index / 64];
    const uint64_t bit = uint64_t{1} << module.index % 64;
    if ((std::exchange(word, word | bit) & bit) == 0)
      AddSymbols(module, writer, [&](FunctionKey other) { return Contains(other); });

    const FunctionId id = module.patched ? FunctionAt(module, format::AddressOf(key)) : kNoFunction;
    if (id == kNoFunction) continue;
    // Readers drop a function that is off, so a pause must not show in its tier.
    const Tier in_effect = Functions()[id].tier;
    const Tier tier = in_effect == Tier::kOff ? orders.TierWhileOn(id) : in_effect;
    const bool missed_calls =
        (orders.on() && tier != in_effect) || tier == Tier::kSampled || orders.HasMissedCalls(id);
    writer.Add(format::FunctionRecord{key, Functions()[id].tier_changes, tier, missed_calls, 0});
  }
}

void DescribePatchedFunctions(format::Writer& writer) {
  for (const Module* module : Modules()) {
    if (!module->loaded || !module->patched) continue;
    for (const Function& function : FunctionsOf(*module))
      writer.Add(format::FunctionRecord{function.key, 0, function.highest_tier, 0, 0});
    AddSymbols(*module, writer,
               [&](FunctionKey key) { return FunctionAt(*module, format::AddressOf(key)) != kNoFunction; });
  }
}

}  // namespace flip::runtime
