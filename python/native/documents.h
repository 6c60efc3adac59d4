// What the Python package asks of FLIP: the JSON and HTML that the commands write. Everything throws Error.
#pragma once

#include <array>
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

using Texts = std::array<std::string, 3>;

// The filter, the JSON and the summary. It also writes the filter to `options.output`, if that names a file.
Texts SelectionOf(const analysis::selection::Options& options);

// The JSON, the text and the page.
Texts Diff(const Reader& before, const Reader& after, const analysis::DiffArguments& arguments);

}  // namespace flip::python
