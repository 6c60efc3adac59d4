#include "runtime/services/ranges/asker.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "runtime/arch/cpu.h"
#include "runtime/record/frame_rule.h"

namespace flip::runtime {
namespace {

std::string_view TextOf(const ElfSection& section) {
  return {reinterpret_cast<const char*>(section.bytes.data()), section.bytes.size()};
}

}  // namespace

// Any four bytes are taken for an operand, absolute or relative. One that is none hardly hits what is sought.
Asker::Asker(const Module& module, uintptr_t return_address) : module_(module) {
  if constexpr (!kIsX86_64) return;
  const auto function_at = [&](uint64_t address) {
    return DescribeCode(module.unwind_index, module.unwind_entries, address).function;
  };
  const uint64_t start = function_at(return_address - 1 - module.bias);
  for (uint64_t at = start; start != 0 && function_at(at) == start; ++at) {
    int32_t operand = 0;
    const std::span<const std::byte> code = module.image->CodeAt(at, sizeof operand);
    if (code.empty()) break;
    std::memcpy(&operand, code.data(), sizeof operand);
    const uint64_t end = at + sizeof operand;
    // A comparison has a byte behind its address.
    operands_.insert(operands_.end(), {end + operand, end + 1 + operand});
    if (module.bias == 0) operands_.push_back(operand);
  }
}

uintptr_t Asker::AddressOf(std::string_view symbol) const {
  const std::optional<uint64_t> address = module_.image->FindSymbol(symbol);
  return address ? module_.bias + *address : 0;
}

bool Asker::ModuleHasText(std::string_view text) const {
  const std::optional<ElfSection> constants = module_.image->FindSection(".rodata");
  return constants &&
         memmem(constants->bytes.data(), constants->bytes.size(), text.data(), text.size()) != nullptr;
}

bool Asker::FunctionUsesText(std::string_view text) const {
  if (operands_.empty()) return ModuleHasText(text);
  const std::optional<ElfSection> constants = module_.image->FindSection(".rodata");
  return constants && std::ranges::any_of(operands_, [&](uint64_t address) {
           const uint64_t offset = address - constants->address;
           return offset < constants->bytes.size() && TextOf(*constants).substr(offset).starts_with(text);
         });
}

bool Asker::FunctionUsesPointerToCode() const {
  const std::optional<ElfSection> data = module_.image->FindSection(".data");
  return data && std::ranges::any_of(operands_, [&](uint64_t address) {
           if (address % sizeof(uintptr_t) != 0 || address - data->address >= data->bytes.size())
             return false;
           const uintptr_t value = *reinterpret_cast<const uintptr_t*>(module_.bias + address);
           return std::ranges::any_of(module_.code_segments,
                                      [&](const AddressRange& code) { return code.Contains(value); });
         });
}

}  // namespace flip::runtime
