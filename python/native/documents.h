// What the Python package asks of FLIP: the JSON and HTML that the commands write. Everything throws Error.
#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>

#include "analysis/diff/arguments.h"
#include "analysis/run/profile.h"
#include "analysis/run/sources.h"
#include "analysis/select/select.h"

namespace flip::python {

// Any thread may use it.
class Reader {
 public:
  Reader(std::string path, std::optional<uint32_t> rank, std::optional<uint32_t> thread);

  [[nodiscard]] std::string Report() const;
  [[nodiscard]] std::string Nodes() const;
  [[nodiscard]] std::string Edges(const std::string& name) const;
  [[nodiscard]] std::string Counters() const;
  [[nodiscard]] std::string Waits() const;
  [[nodiscard]] std::string FlamePage() const;

  [[nodiscard]] const analysis::Profile& profile() const { return profile_; }

 private:
  std::string path_;
  analysis::Profile profile_;
  mutable std::mutex sources_mutex_;
  mutable analysis::Sources sources_;
};

struct SelectionTexts {
  std::string filter;
  std::string json;
  std::string summary;
};

// Also writes the filter to `options.output`, if that names a file.
SelectionTexts SelectionOf(const analysis::selection::Options& options);

struct DiffRequest : analysis::DiffArguments {
  std::string before;  // The paths to show.
  std::string after;
};

struct DiffTexts {
  std::string json;
  std::string text;
  std::string page;
};

DiffTexts Diff(const Reader& before, const Reader& after, const DiffRequest& arguments);

}  // namespace flip::python
