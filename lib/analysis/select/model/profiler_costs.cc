#include "analysis/select/model/profiler_costs.h"

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string_view>

#include "base/error.h"
#include "base/mapped_file.h"
#include "base/settings.h"
#include "base/text.h"

namespace flip::analysis {
namespace {

constexpr size_t kMaxFileBytes = size_t{64} << 10;

[[noreturn]] void Refuse(const std::string& path, const std::string& fault) {
  throw Error(path + ": " + fault + "; write the file again with flip calibrate");
}

}  // namespace

std::string StoredCostsPath(const std::string& profiler) {
  std::filesystem::path folder = EnvironmentVariable("XDG_CONFIG_HOME");
  if (folder.empty()) folder = std::filesystem::path(EnvironmentVariable("HOME")) / ".config";
  return folder / "flip" / (profiler + ".json");
}

ProfilerCosts ReadProfilerCosts(const std::string& path) {
  const MappedFile file(path);
  const std::string_view text = AsText(file.bytes());
  if (text.size() > kMaxFileBytes) Refuse(path, "it is over the limit of 64 KiB");
  nlohmann::json json;
  try {
    json = nlohmann::json::parse(text);
  } catch (const nlohmann::json::exception& error) {
    const std::string_view what = error.what();
    Refuse(path, std::string(what.substr(what.find("] ") + 2)));
  }
  ProfilerCosts costs;
  ForEachField(costs, [&]<typename Value>(const std::string& name, Value& value) {
    if (!json.contains(name)) Refuse(path, "\"" + name + "\" is missing");
    const nlohmann::json& field = json[name];
    if constexpr (std::is_same_v<Value, double>) {
      if (!field.is_number() || field < 0) Refuse(path, "\"" + name + "\" must be a number, 0 or more");
    } else if (field.type() != nlohmann::json(value).type()) {
      Refuse(path, "\"" + name + "\" must be a " + nlohmann::json(value).type_name());
    }
    field.get_to(value);
  });
  if (costs.visit_ns <= costs.filtered_ns) Refuse(path, R"("visit_ns" must be above "filtered_ns")");
  return costs;
}

}  // namespace flip::analysis
