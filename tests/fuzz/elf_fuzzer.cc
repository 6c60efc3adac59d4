// Reads a module's sled map, symbols and notes, and checks what the runtime relies on.
#include "base/elf/elf_image.h"
#include "base/elf/sled_map.h"
#include "base/error.h"
#include "fuzz/require.h"

namespace flip::fuzz {
namespace {

void CheckSledMap(const ElfImage& image) {
  const SledMap map = ReadSledMap(image);
  uint32_t previous = 0;
  size_t next_sled = 0;
  for (const SledFunction& function : map.functions) {
    Require(function.address > previous, "functions are sorted and unique");
    Require(function.first_sled == next_sled && function.sled_count > 0, "functions share out the sleds");
    previous = function.address;
    for (const Sled& sled : map.SledsOf(function)) {
      Require((sled.kind == SledKind::kEntry) == (next_sled++ == function.first_sled),
              "one entry comes first");
      Require(!image.CodeAt(sled.address, 4).empty(), "a sled lies in code");
    }
  }
  Require(next_sled == map.sleds.size(), "each sled has a function");
}

void ReadModule(std::span<const std::byte> bytes) {
  const ElfImage image(bytes, "input");
  const std::string_view file = AsText(bytes);
  const auto require_in_file = [file](std::string_view part) {
    Require(part.empty() ||
                (part.data() >= file.data() && part.data() + part.size() <= file.data() + file.size()),
            "a view lies within the file");
  };
  require_in_file(AsText(image.BuildId()));
  require_in_file(image.Interpreter());
  Require(!image.IsSharedLibrary() || image.Interpreter().empty(), "a library names no loader");
  for (size_t index = 0; index < image.section_count(); ++index)
    require_in_file(AsText(image.SectionAt(index).bytes));
  for (size_t index = 0; index < image.symbol_count(); ++index) {
    if (const auto symbol = image.FunctionSymbol(index)) require_in_file(symbol->name);
  }
  CheckSledMap(image);
}

}  // namespace
}  // namespace flip::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    flip::fuzz::ReadModule(std::as_bytes(std::span(data, size)));
  } catch (const flip::Error& error) {
    flip::fuzz::RequireMessage(error.what());
  }
  return 0;
}
