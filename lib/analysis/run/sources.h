// What the binaries on this machine add to a profile: names, files and lines.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/run/profile.h"
#include "base/elf/source_locator.h"

namespace flip::analysis {

// Opens a module only when something is asked about it.
class Sources {
 public:
  explicit Sources(std::vector<Module> modules);

  std::optional<SourceLocation> Locate(const Function& function);
  std::string_view SymbolOf(const Function& function);
  std::vector<SourceFrame> FramesAt(uint32_t module, uint32_t address);  // See SourceLocator.
  // False for a module that is gone or has changed, which Notes() reports.
  bool WasBuiltWithoutLines(uint32_t module);

  // One line for each module that was asked about, but is gone or has changed.
  [[nodiscard]] std::vector<std::string> Notes() const;

 private:
  SourceLocator* LocatorOf(const Function& function);
  SourceLocator* LocatorOf(uint32_t index);

  std::vector<Module> modules_;
  std::vector<std::unique_ptr<SourceLocator>> locators_;
};

}  // namespace flip::analysis
