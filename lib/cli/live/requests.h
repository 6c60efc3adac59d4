// The requests that need names. The process's thread has no heap, so they are matched here. All throw Error.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/filter/filter.h"
#include "cli/live/connection.h"

namespace flip::cli::live {

class FilterRequests {
 public:
  explicit FilterRequests(const std::string& path);  // Empty for no filter.

  Request For(Connection& process);
  [[nodiscard]] std::vector<std::string> Warnings() const;

 private:
  std::vector<bool> Excluded(const format::Module& module, const std::string& file, const SledMap& map);

  std::string path_;
  std::optional<Filter> filter_;
  // By module and functions, since ranks mostly have the same.
  std::map<std::pair<std::string, std::vector<uint32_t>>, std::vector<bool>> verdicts_;
};

class PinRequests {
 public:
  PinRequests(std::string name, std::optional<format::Tier> tier) : name_(std::move(name)), tier_(tier) {}

  Request For(Connection& process);

  // The functions that the name has stood for so far. It throws if there are none.
  [[nodiscard]] const std::set<std::string>& RequireMatches() const;

 private:
  std::string name_;
  std::optional<format::Tier> tier_;
  std::set<std::string> matches_;
  std::set<std::string> similar_;
};

}  // namespace flip::cli::live
