#include "report/export/cube_anchor.h"

#include <absl/strings/str_cat.h>

#include <pugixml.hpp>
#include <sstream>
#include <utility>

#include "report/export/labels.h"
#include "report/incomplete.h"

namespace flip::report {
namespace {

using analysis::FunctionId;
using format::Role;
using pugi::xml_node;

// CubeLib knows the form <tag/> only for `attr`. An element with text, even an empty one, gets both its tags.
void AddText(xml_node parent, const char* name, const std::string& text) {
  parent.append_child(name).text() = XmlText(text).c_str();
}

void AddAttribute(xml_node parent, const char* key, const std::string& value) {
  xml_node attribute = parent.append_child("attr");
  attribute.append_attribute("key") = key;
  attribute.append_attribute("value") = XmlText(value).c_str();
}

void AddMetrics(const std::vector<CubeMetric>& metrics, xml_node parent) {
  for (size_t id = 0; id < metrics.size(); ++id) {
    const CubeMetric& metric = metrics[id];
    xml_node element = parent.append_child("metric");
    element.append_attribute("id") = id;
    element.append_attribute("type") = metric.is_time ? "INCLUSIVE" : "EXCLUSIVE";
    AddText(element, "disp_name", metric.display_name);
    AddText(element, "uniq_name", metric.unique_name);
    AddText(element, "dtype", metric.is_time ? "DOUBLE" : "UINT64");
    AddText(element, "uom", metric.is_time ? "sec" : "occ");
    AddText(element, "url", "");
    AddText(element, "descr", metric.description);
  }
}

// The paradigm and the role, as Score-P spells them.
std::pair<const char*, const char*> KindOf(const analysis::Function& function, FunctionId id) {
  if (id == analysis::kRootFunction) return {"measurement", "artificial"};
  if (id < analysis::kFirstRealFunction) return {"sampling", "artificial"};
  if (function.role == Role::kMpi) return {"mpi", "function"};
  if (function.role == Role::kWaiting) return {"openmp", "barrier"};
  if (function.role) return {"user", function.role == Role::kPhase ? "phase" : "code"};
  return {function.tier ? "compiler" : "sampling", "function"};
}

void AddRegions(const ExportedRun& run, xml_node program) {
  for (FunctionId id = 0; id < run.profile.functions.size(); ++id) {
    const analysis::Function& function = run.profile.functions[id];
    const SourceLocation source =
        (function.ran ? run.sources.Locate(function) : std::nullopt).value_or(SourceLocation{});
    xml_node region = program.append_child("region");
    region.append_attribute("id") = id;
    region.append_attribute("mod") = XmlText(source.file).c_str();
    region.append_attribute("begin") = source.line > 0 ? int64_t{source.line} : -1;
    region.append_attribute("end") = -1;
    const auto [paradigm, role] = KindOf(function, id);
    AddText(region, "name", function.name);
    AddText(region, "mangled_name", function.symbol.empty() ? function.name : function.symbol);
    AddText(region, "paradigm", paradigm);
    AddText(region, "role", role);
    AddText(region, "url", "");
    AddText(region, "descr",
            function.ran ? absl::StrCat("Visits: ", CallsKindName(function.figures.calls.kind),
                                        ". Time: ", BasisName(function.figures.self_time), ".")
                         : "");
  }
}

void AddCallPath(const CallTree& tree, const NodeChildren& children, analysis::NodeIndex node,
                 xml_node parent, uint32_t& next_id) {
  xml_node element = parent.append_child("cnode");
  element.append_attribute("id") = next_id++;
  element.append_attribute("calleeId") = tree[node].function;
  if (children[node].empty()) element.text() = "";
  for (const analysis::NodeIndex child : children[node]) AddCallPath(tree, children, child, element, next_id);
}

xml_node AddSystemNode(xml_node parent, const char* tag, uint32_t id, const std::string& name) {
  xml_node element = parent.append_child(tag);
  element.append_attribute("Id") = id;
  AddText(element, "name", name);
  return element;
}

void AddSystem(const std::vector<ThreadCosts>& threads, xml_node system) {
  xml_node machine = AddSystemNode(system, "systemtreenode", 0, "machine");
  AddText(machine, "class", "machine");
  xml_node host;
  xml_node process;
  uint32_t hosts = 0;
  uint32_t processes = 0;
  for (uint32_t id = 0; id < threads.size(); ++id) {
    const ThreadCosts& thread = threads[id];
    const bool is_new_host = id == 0 || thread.host != threads[id - 1].host;
    if (is_new_host) {
      host = AddSystemNode(machine, "systemtreenode", ++hosts, thread.host);
      AddText(host, "class", "node");
    }
    if (is_new_host || thread.process != threads[id - 1].process) {
      process = AddSystemNode(
          host, "locationgroup", processes++,
          thread.is_rank ? absl::StrCat("MPI Rank ", thread.process) : absl::StrCat("Process ", thread.pid));
      AddText(process, "rank", std::to_string(thread.process));
      AddText(process, "type", "process");
    }
    const xml_node location = AddSystemNode(process, "location", id, thread.name);
    AddText(location, "rank", std::to_string(thread.thread));
    AddText(location, "type", "thread");
  }
  AddText(system, "topologies", "");
}

}  // namespace

std::string CubeAnchor(const ExportedRun& run, const std::vector<CubeMetric>& metrics,
                       const NodeChildren& children, const std::vector<ThreadCosts>& threads) {
  pugi::xml_document document;
  xml_node declaration = document.append_child(pugi::node_declaration);
  declaration.append_attribute("version") = "1.0";
  declaration.append_attribute("encoding") = "UTF-8";
  xml_node cube = document.append_child("cube");
  cube.append_attribute("version") = "4.4";
  AddAttribute(cube, "Creator", "FLIP");
  AddAttribute(cube, "CUBE_CT_AGGR", "SUM");
  AddAttribute(cube, "Command", CommandOf(run.profile));
  if (!run.profile.complete()) AddAttribute(cube, "Incomplete", DescribeIncomplete(run.profile));
  AddText(cube.append_child("doc"), "mirrors", "");
  AddMetrics(metrics, cube.append_child("metrics"));
  const xml_node program = cube.append_child("program");
  AddRegions(run, program);
  uint32_t next_id = 0;
  AddCallPath(run.tree, children, analysis::kRootNode, program, next_id);
  AddSystem(threads, cube.append_child("system"));

  std::ostringstream text;
  document.save(text, "", pugi::format_indent);
  return std::move(text).str();
}

}  // namespace flip::report
