// flip._native. Only bytes cross over: names and paths need not be UTF-8, and the fields are defined once.

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "documents.h"

namespace flip::python {
namespace {

namespace py = pybind11;
namespace selection = analysis::selection;
using Words = std::vector<std::string>;

template <typename Work>
auto WithoutGil(Work work) {
  const py::gil_scoped_release released;
  return work();
}

template <std::string (Reader::*kDocument)() const>
py::bytes Document(const Reader& reader) {
  return WithoutGil([&] { return (reader.*kDocument)(); });
}

py::bytes Edges(const Reader& reader, const std::string& name) {
  return WithoutGil([&] { return reader.Edges(name); });
}

py::tuple AsBytes(const Texts& texts) {
  return py::make_tuple(py::bytes(texts[0]), py::bytes(texts[1]), py::bytes(texts[2]));
}

template <typename Value>
void Read(const py::kwargs& given, const char* name, Value& value) {
  value = given[name].cast<Value>();
}

void ReadChoice(const py::kwargs& given, const char* name, const Words& choices, std::string& value) {
  Read(given, name, value);
  if (std::ranges::count(choices, value) > 0) return;
  throw Error(std::string(name) + " " + Quoted(value) + " is unknown; choose from " + Join(choices, " "));
}

py::tuple Select(const py::kwargs& given) {
  selection::Options options;
  Read(given, "profiles", options.profiles);
  Read(given, "target", options.target);
  if (!given["tool"].is_none())
    ReadChoice(given, "tool", selection::ProfilerNames(), options.profiler.emplace());
  Read(given, "output", options.output);
  Read(given, "cost_ns", options.cost_ns);
  Read(given, "calibration", options.calibration);
  Read(given, "surveys", options.surveys);
  Read(given, "graph", options.graph);
  Read(given, "allow_gaps", options.allow_gaps);
  ReadChoice(given, "strategy", selection::StrategyNames(), options.strategy);
  Read(given, "min_duration", options.min_duration);
  Read(given, "keep", options.keep);
  Read(given, "drop", options.drop);
  Read(given, "keep_queries", options.keep_queries);
  Read(given, "drop_queries", options.drop_queries);
  Read(given, "why", options.why);
  Read(given, "curve", options.curve);
  Read(given, "evaluate", options.evaluate);
  return AsBytes(WithoutGil([&] { return SelectionOf(options); }));
}

py::tuple Compare(const Reader& before, const Reader& after, const py::kwargs& given) {
  analysis::DiffArguments arguments;
  Read(given, "before_path", arguments.before);
  Read(given, "after_path", arguments.after);
  Read(given, "fail_above", arguments.fail_above);
  ReadChoice(given, "gate", analysis::GateNames(), arguments.gate);
  Read(given, "ignore", arguments.ignore);
  Read(given, "drift", arguments.drift);
  return AsBytes(WithoutGil([&] { return Diff(before, after, arguments); }));
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 sets the signature
void Translate(std::exception_ptr thrown) {
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const py::object message = py::bytes(Printable(error.what())).attr("decode")("utf-8", "backslashreplace");
    PyErr_SetObject(py::module_::import("flip").attr("Error").ptr(), message.ptr());
  }
}

}  // namespace

PYBIND11_MODULE(_native, module) {
  using Number = std::optional<uint32_t>;
  module.attr("__version__") = FLIP_VERSION;
  py::register_local_exception_translator(Translate);
  py::class_<Reader>(module, "Reader", py::module_local())
      .def(py::init([](const std::string& path, Number rank, Number thread) {
        return WithoutGil([&] { return std::make_unique<Reader>(path, rank, thread); });
      }))
      .def("report", Document<&Reader::Report>)
      .def("nodes", Document<&Reader::Nodes>)
      .def("counters", Document<&Reader::Counters>)
      .def("waits", Document<&Reader::Waits>)
      .def("flame_page", Document<&Reader::FlamePage>)
      .def("edges", Edges);
  module.def("select", Select);
  module.def("diff", Compare);
}

}  // namespace flip::python
