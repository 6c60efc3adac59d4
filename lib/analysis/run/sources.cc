#include "analysis/run/sources.h"

#include <utility>

namespace flip::analysis {

Sources::Sources(std::vector<Module> modules) : modules_(std::move(modules)), locators_(modules_.size()) {}

std::optional<SourceLocation> Sources::Locate(const Function& function) {
  SourceLocator* locator = LocatorOf(function);
  return locator != nullptr ? locator->Locate(function.address) : std::nullopt;
}

std::string_view Sources::SymbolOf(const Function& function) {
  SourceLocator* locator = LocatorOf(function);
  return locator != nullptr ? locator->SymbolAt(function.address) : std::string_view();
}

std::vector<SourceFrame> Sources::FramesAt(uint32_t module, uint32_t address) {
  SourceLocator* locator = LocatorOf(module);
  return locator != nullptr ? locator->FramesAt(address) : std::vector<SourceFrame>();
}

bool Sources::WasBuiltWithoutLines(uint32_t module) {
  const SourceLocator* locator = LocatorOf(module);
  return locator != nullptr && locator->module_state() == SourceLocator::ModuleState::kFound &&
         !locator->has_debug_info();
}

SourceLocator* Sources::LocatorOf(const Function& function) {
  return function.module && !function.is_region() ? LocatorOf(*function.module) : nullptr;
}

SourceLocator* Sources::LocatorOf(uint32_t index) {
  const Module& module = modules_[index];
  std::unique_ptr<SourceLocator>& locator = locators_[index];
  if (locator == nullptr)
    locator = std::make_unique<SourceLocator>(module.path, module.build_id, module.copy.path);
  // Without a build id, nothing shows that the file is still the one that ran.
  return module.build_id.empty() ? nullptr : locator.get();
}

std::vector<std::string> Sources::Notes() const {
  std::vector<std::string> notes;
  for (size_t i = 0; i < modules_.size(); ++i) {
    const Module& module = modules_[i];
    // The kernel's vDSO has a name, but no file.
    if (locators_[i] == nullptr || module.path.find('/') == std::string::npos) continue;
    const SourceLocator::ModuleState state = locators_[i]->module_state();
    if (module.build_id.empty()) {
      notes.push_back(module.path +
                      " has no build id, so its files and lines are left out; link it with "
                      "-Wl,--build-id");
    } else if (state == SourceLocator::ModuleState::kFound || locators_[i]->has_debug_info()) {
      continue;
    } else if (state == SourceLocator::ModuleState::kRebuilt) {
      notes.push_back(module.path + " has changed since the run, so its files and lines are left out");
    } else {
      notes.push_back(module.path + " cannot be read here, so its files and lines are left out");
    }
  }
  return notes;
}

}  // namespace flip::analysis
