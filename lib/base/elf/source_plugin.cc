#include "base/elf/source_plugin.h"

#include <exception>

#include "base/elf/source_locator.h"

void flip_source_files(const char* module_path, const uint32_t* addresses, size_t count,
                       void (*emit)(void* context, size_t index, const char* file), void* context) {
  try {
    flip::SourceLocator locator(module_path, {});
    for (size_t index = 0; index < count; ++index) {
      if (const auto location = locator.Locate(addresses[index]))
        emit(context, index, location->file.c_str());
    }
  } catch (const std::exception&) {
    return;  // Out of memory. The remaining files stay unknown, which the filter reports.
  }
}
