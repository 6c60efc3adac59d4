// Keeps the plans of large modules on disk, since decoding them is most of a patched program's start-up.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace flip::binary {

// A plan that cannot be kept is only made again, so nothing here fails.
class CachedPlan {
 public:
  CachedPlan(const std::string& module, std::string_view mode);

  // Empty unless this user has saved it, with this planner, for the file as it is now.
  [[nodiscard]] std::optional<std::string> Load() const;
  void Save(std::string_view plan) const;

 private:
  std::filesystem::path file_;  // Empty if the plan is not to be kept.
  std::string versions_;        // Of the module and of the planner.
};

}  // namespace flip::binary
