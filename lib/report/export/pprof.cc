// pprof's profile.proto, compressed: each call path is one sample.

#include <absl/strings/escaping.h>

#include <algorithm>
#include <functional>
#include <protozero/pbf_builder.hpp>

#include "report/counters.h"
#include "report/export/archive.h"
#include "report/export/exported_metrics.h"
#include "report/export/exports.h"
#include "report/export/labels.h"
#include "report/incomplete.h"

namespace flip::report {
namespace {

using protozero::pbf_builder;
using protozero::pbf_tag_type;

// The numbers of the fields, by message.
enum class Profile : pbf_tag_type {
  kSampleType = 1,
  kSample = 2,
  kMapping = 3,
  kLocation = 4,
  kFunction = 5,
  kStringTable = 6,
  kTimeNanos = 9,
  kDurationNanos = 10,
  kComment = 13,
  kDefaultSampleType = 14,
};
enum class ValueType : pbf_tag_type { kType = 1, kUnit = 2 };
enum class Sample : pbf_tag_type { kLocationId = 1, kValue = 2, kLabel = 3 };
enum class Label : pbf_tag_type { kKey = 1, kText = 2 };
enum class Mapping : pbf_tag_type { kId = 1, kFilename = 5, kBuildId = 6, kHasFunctions = 7 };
enum class Location : pbf_tag_type { kId = 1, kMappingId = 2, kLine = 4 };
enum class Line : pbf_tag_type { kFunctionId = 1, kLine = 2 };
enum class Function : pbf_tag_type { kId = 1, kName = 2, kSystemName = 3, kFilename = 4, kStartLine = 5 };

int64_t Signed(uint64_t value) { return static_cast<int64_t>(std::min<uint64_t>(value, INT64_MAX)); }

// Ids count from 1. A function and its location share one, and the root's stand for the time in no function.
class Encoder {
 public:
  explicit Encoder(const ExportedRun& run)
      : run_(run), metrics_(ExportedMetrics(run.profile)), profile_(bytes_) {}

  std::string Encode() && {
    Intern("");
    AddSampleType("calls", "count");
    AddSampleType("samples", "count");
    AddSampleType("time", "nanoseconds");
    for (const ExportedMetric& exported : metrics_)
      AddSampleType(exported.metric.name, exported.metric.unit == "ns" ? "nanoseconds" : "count");
    profile_.add_int64(Profile::kDefaultSampleType, Intern("time"));
    for (analysis::NodeIndex node = 0; node < run_.tree.nodes().size(); ++node) AddSample(node);
    AddMappings();
    for (analysis::FunctionId id = 0; id < run_.profile.functions.size(); ++id) AddFunction(id);
    AddHeading();
    for (const std::string& text : strings_) profile_.add_string(Profile::kStringTable, text);
    return std::move(bytes_);
  }

 private:
  int64_t Intern(const std::string& text) {
    const auto [entry, is_new] = indices_.try_emplace(text, strings_.size());
    if (is_new) strings_.push_back(PlainText(text));
    return entry->second;
  }

  void AddSampleType(const std::string& type, const char* unit) {
    pbf_builder<ValueType> message(profile_, Profile::kSampleType);
    message.add_int64(ValueType::kType, Intern(type));
    message.add_int64(ValueType::kUnit, Intern(unit));
  }

  void AddSample(analysis::NodeIndex node) {
    const analysis::Figures& figures = run_.tree[node].figures;
    std::vector values = {Signed(figures.calls.count), Signed(figures.samples), Signed(figures.self_ns)};
    for (const ExportedMetric& exported : metrics_) values.push_back(Signed(exported.SelfAt(node)));
    if (std::ranges::all_of(values, std::logical_not())) return;
    std::vector<analysis::FunctionId> ids = run_.tree.PathTo(node);
    if (ids.empty()) ids.push_back(analysis::kRootFunction);
    for (analysis::FunctionId& id : ids) ++id;
    pbf_builder<Sample> sample(profile_, Profile::kSample);
    sample.add_packed_uint64(Sample::kLocationId, ids.rbegin(), ids.rend());
    sample.add_packed_int64(Sample::kValue, values.begin(), values.end());
    std::vector tags = {std::pair("calls", CallsKindName(figures.calls.kind)),
                        std::pair("time", BasisName(figures.self_time))};
    if (!metrics_.empty())
      tags.emplace_back("counts", MetricBasisName(BasisOfCounts(run_.profile, metrics_, node)));
    for (const auto& [key, text] : tags) {
      pbf_builder<Label> label(sample, Sample::kLabel);
      label.add_int64(Label::kKey, Intern(key));
      label.add_int64(Label::kText, Intern(text));
    }
  }

  // pprof takes the first for the program, whose functions are the outermost.
  void AddMappings() {
    const std::vector<analysis::Module>& modules = run_.profile.modules;
    const std::vector<CallTree::Node>& nodes = run_.tree.nodes();
    const uint32_t program =
        nodes.size() > 1 ? run_.profile.functions[nodes[1].function].module.value_or(0) : 0;
    for (size_t i = 0; i < modules.size(); ++i) {
      const size_t index = (program + i) % modules.size();
      pbf_builder<Mapping> mapping(profile_, Profile::kMapping);
      mapping.add_uint64(Mapping::kId, index + 1);
      mapping.add_int64(Mapping::kFilename, Intern(PathOf(modules[index])));
      mapping.add_int64(Mapping::kBuildId, Intern(absl::BytesToHexString(modules[index].build_id)));
      mapping.add_bool(Mapping::kHasFunctions, true);
    }
  }

  void AddFunction(analysis::FunctionId id) {
    const analysis::Function& function = run_.profile.functions[id];
    const SourceLocation source =
        (function.ran ? run_.sources.Locate(function) : std::nullopt).value_or(SourceLocation{});
    {
      pbf_builder<Function> message(profile_, Profile::kFunction);
      message.add_uint64(Function::kId, id + 1);
      message.add_int64(Function::kName,
                        Intern(id == analysis::kRootFunction ? kUnattributed : function.name));
      // pprof cuts what looks like parameters out of a name that equals its symbol.
      if (function.symbol != function.name) message.add_int64(Function::kSystemName, Intern(function.symbol));
      message.add_int64(Function::kFilename, Intern(source.file));
      message.add_int64(Function::kStartLine, source.line);
    }
    pbf_builder<Location> location(profile_, Profile::kLocation);
    location.add_uint64(Location::kId, id + 1);
    if (function.module) location.add_uint64(Location::kMappingId, *function.module + 1);
    pbf_builder<Line> line(location, Location::kLine);
    line.add_uint64(Line::kFunctionId, id + 1);
    line.add_int64(Line::kLine, source.line);
  }

  void AddHeading() {
    const analysis::Profile& profile = run_.profile;
    profile_.add_int64(Profile::kTimeNanos, Signed(profile.processes.front().start_unix_ns));
    profile_.add_int64(Profile::kDurationNanos, Signed(profile.wall_ns));
    profile_.add_int64(Profile::kComment, Intern("FLIP's profile of " + CommandOf(profile)));
    profile_.add_int64(
        Profile::kComment,
        Intern("The tags say whether a path's time is measured, and whether its calls are known"));
    if (!profile.complete()) profile_.add_int64(Profile::kComment, Intern(DescribeIncomplete(profile)));
  }

  const ExportedRun& run_;
  std::vector<ExportedMetric> metrics_;
  std::string bytes_;
  pbf_builder<Profile> profile_;
  std::vector<std::string> strings_;
  absl::flat_hash_map<std::string, int64_t> indices_;
};

}  // namespace

void WritePprof(const ExportedRun& run, std::ostream& out) {
  const std::string bytes = Encoder(run).Encode();
  Archive gzip(Archive::Kind::kGzip, out);
  gzip.BeginMember("profile", bytes.size());
  gzip.Write(bytes);
  gzip.Finish();
}

}  // namespace flip::report
