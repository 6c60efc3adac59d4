// Extra-P's JSON Lines: what each call path costs a rank, over a series of runs.
#pragma once

#include <cstddef>
#include <iosfwd>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "analysis/run/profile.h"

namespace flip::report {

// Keeps only the figures of each run, so that profiles can be loaded one at a time.
class ExtrapSeries {
 public:
  explicit ExtrapSeries(std::vector<std::string> parameters);

  // `point` has a value for each parameter. Runs at the same point are repetitions.
  void Add(const analysis::Profile& profile, const std::vector<double>& point);
  void Write(std::ostream& out) const;

  [[nodiscard]] size_t points() const { return runs_at_.size(); }

 private:
  using ByRun = std::map<size_t, double>;

  // The calls of all functions of one name. A path's are fit for a model only if every run knows them.
  struct Visits {
    ByRun all;
    std::map<std::string, ByRun> by_path;
    bool counted = true;
    bool paths_known = true;
  };

  void WriteLines(const std::string& path, const char* metric, const ByRun& values, std::ostream& out) const;

  std::vector<std::string> parameters_;
  size_t runs_ = 0;
  std::map<std::vector<double>, std::vector<size_t>> runs_at_;
  std::map<std::string, ByRun> seconds_;                        // By path.
  std::map<std::string, std::map<std::string, ByRun>> counts_;  // By metric and path.
  std::map<std::string, std::set<size_t>> runs_that_count_;     // By metric.
  std::map<std::string, Visits> visits_;                        // By name.
};

}  // namespace flip::report
