// The call graph of modules: it ties each call to a function, as the linker and the loader do.

#include <absl/strings/str_cat.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <unordered_map>

#include "analysis/graph/binary/bodies.h"
#include "analysis/graph/binary/indirect_calls.h"
#include "analysis/graph/binary/inlining.h"
#include "analysis/graph/binary/loops.h"
#include "analysis/graph/binary/module_file.h"
#include "analysis/graph/load_graph.h"
#include "analysis/run/own_modules.h"
#include "base/error.h"
#include "base/lists.h"
#include "base/text.h"

namespace flip::analysis {
namespace {

bool NeverReturns(std::string_view symbol) {
  return (symbol.starts_with("_ZSt") && symbol.find("__throw_") != symbol.npos) ||
         IsOneOf(symbol, {"abort", "exit", "_exit", "_Exit", "quick_exit", "pthread_exit", "longjmp",
                          "_longjmp", "siglongjmp", "__longjmp_chk", "__assert_fail", "__stack_chk_fail",
                          "__cxa_throw", "__cxa_rethrow", "__cxa_bad_cast",
                          "__cxa_throw_bad_array_new_length", "_Unwind_Resume", "_ZSt9terminatev"});
}

// Their addresses are taken, but the program's own indirect calls do not lead there.
bool IsNoIndirectTarget(std::string_view symbol) {
  return IsOneOf(symbol, {"main", "__cxa_pure_virtual", "__cxa_deleted_virtual", "__gxx_personality_v0",
                          "__gcc_personality_v0", "__gmon_start__"});
}

struct OpenModule {
  explicit OpenModule(const std::string& path) : file(path) {}

  ModuleFile file;
  uint32_t index = 0;
  std::unordered_map<uint64_t, GraphIndex> bodiless;  // By address.

  // The rest is set only if the module is scanned.
  std::optional<SourceLocator> locator;
  std::optional<ModuleFile> debug_file;
  std::vector<LinkerSymbol> symbols;
  std::vector<DataPointer> pointers;
  std::optional<Bodies> bodies;
  GraphIndex first = 0;
  std::unordered_map<uint64_t, const DataPointer*> plt_entries;
};

std::unique_ptr<OpenModule> OpenBuildAt(const std::string& path, const Module& module) {
  if (module.sled_functions > 0 && access(path.c_str(), F_OK) != 0)
    throw Error(path + " is gone; restore the build that was profiled, or profile another one");
  auto open = std::make_unique<OpenModule>(path);
  if (!module.build_id.empty() && AsText(open->file.image().BuildId()) != module.build_id) {
    throw Error(path +
                " is another build than the one that was profiled; restore that build, or "
                "profile this one with flip run");
  }
  return open;
}

std::unique_ptr<OpenModule> OpenProfiledBuild(const Module& module) {
  try {
    return OpenBuildAt(module.path, module);
  } catch (const Error&) {
    if (!IsRegularFile(module.copy.path)) throw;
    return OpenBuildAt(module.copy.path, module);
  }
}

class GraphBuilder {
 public:
  GraphBuilder(std::span<const Module> modules, std::vector<std::string>& notes) : notes_(notes) {
    graph_.modules.assign(modules.begin(), modules.end());
  }

  CallGraph Build(const std::vector<bool>& wanted) && {
    for (uint32_t index = 0; index < graph_.modules.size(); ++index) {
      Open(index, index < wanted.size() && wanted[index]);
    }
    // The loader looks in the program first.
    std::ranges::stable_partition(open_, [](const auto& module) { return module->file.is_program(); });
    for (const auto& module : open_) {
      for (const LinkerSymbol& symbol : module->file.ExportedFunctions()) {
        exports_.try_emplace(symbol.name, module.get(), symbol.address);
      }
    }
    for (const auto& module : open_) {
      if (module->bodies) AddCalls(*module);
    }
    for (const auto& module : open_) {
      if (!module->bodies) continue;
      AddLoops(*module);
      AddSourceFacts(graph_, module->first, *module->bodies, *module->locator, shared_);
    }
    if (const size_t left_out = indirect_.Connect(graph_); left_out > 0) {
      notes_.push_back(absl::StrCat("to stay within ", kMaxPossibleCalls, " possible calls, ", left_out,
                                    " functions lack the targets of their vaguest indirect calls; a profile "
                                    "adds those that were reached"));
    }
    for (GraphFunction& function : graph_.functions) {
      MergeCalls(function.calls);
      SortAndDropRepeats(function.inlined_into);
    }
    return std::move(graph_);
  }

 private:
  void Open(uint32_t index, bool wanted) {
    Module& module = graph_.modules[index];
    if (IsFlipsOwn(module)) return;
    std::unique_ptr<OpenModule> open;
    try {
      open = OpenProfiledBuild(module);
    } catch (const Error&) {
      // Such as the vDSO, or a system library that was updated since: its functions are known by name only.
      if (wanted || module.sled_functions > 0) throw;
      return;
    }
    open->index = index;
    module.build_id = AsText(open->file.image().BuildId());
    if (open->file.image().machine() != EM_X86_64) {
      throw Error(module.path +
                  " is not x86-64 code, the only kind that FLIP finds calls in; give a MetaCG "
                  "file from another tool instead");
    }
    const SledMap sleds = ReadSledMap(open->file.image());
    module.sled_functions = sleds.functions.size();
    if (wanted || module.sled_functions > 0 || open->file.is_program()) AddBodies(*open, sleds);
    open_.push_back(std::move(open));
  }

  void AddBodies(OpenModule& open, const SledMap& sleds) {
    const Module& module = graph_.modules[open.index];
    if (open.file.image().section_count() == 0) {
      throw Error(module.path + " has no section headers; use the file as it was before they were stripped");
    }
    const std::string debug_path(
        open.locator.emplace(module.path, module.build_id, module.copy.path).debug_path());
    const bool separate =
        open.file.image().stripped() && !debug_path.empty() && debug_path != open.file.image().path();
    open.symbols = (separate ? open.debug_file.emplace(debug_path) : open.file).Symbols();
    open.pointers = open.file.Pointers();
    open.first = graph_.functions.size();
    for (const Body& body : open.bodies.emplace(open.file, open.symbols, open.pointers, sleds).all()) {
      const GraphIndex index =
          AddFunction(open, body.address(), body.names.empty() ? "" : body.names.front());
      GraphFunction& function = graph_.functions[index];
      if (!body.names.empty()) function.aliases.assign(body.names.begin() + 1, body.names.end());
      function.has_body = true;
      function.has_sleds = body.has_sleds;
      for (const CodeRange& range : body.ranges) function.bytes += range.bytes.size();
      function.statements = body.code.instructions;
      function.float_operations = body.code.float_operations;
      function.integer_operations = body.code.integer_operations;
      function.memory_operations = body.code.memory_operations;
      function.control_operations = body.code.transfers.size();
      body_of_.push_back({&open, &body});
      if (body.binding == STB_LOCAL) continue;
      for (const std::string_view name : body.names) shared_.try_emplace(std::string(name), index);
    }
    if (!open.locator->has_debug_info()) {
      notes_.push_back(module.path +
                       " has no debug information, so its source files and what was inlined are "
                       "unknown; build it with -g");
    }
  }

  GraphIndex AddFunction(const OpenModule& module, uint64_t address, std::string_view symbol) {
    GraphFunction& function = graph_.functions.emplace_back();
    function.symbol =
        symbol.empty() ? absl::StrCat(graph_.modules[module.index].name, "+0x", absl::Hex(address)) : symbol;
    function.module = module.index;
    function.address = address;
    return graph_.functions.size() - 1;
  }

  GraphIndex FunctionAt(OpenModule& module, uint64_t address, std::string_view symbol) {
    if (const auto body = module.bodies ? module.bodies->Containing(address) : std::nullopt) {
      return module.first + *body;
    }
    const auto [entry, added] = module.bodiless.try_emplace(address);
    if (added) {
      entry->second = AddFunction(module, address, symbol);
    } else if (!symbol.empty()) {
      graph_.functions[entry->second].aliases.emplace_back(symbol);
    }
    return entry->second;
  }

  GraphIndex FunctionNamed(std::string_view symbol) {
    const auto [entry, added] = imports_.try_emplace(symbol, graph_.functions.size());
    if (!added) return entry->second;
    if (const auto exported = exports_.find(symbol); exported != exports_.end()) {
      entry->second = FunctionAt(*exported->second.first, exported->second.second, symbol);
    } else {
      graph_.functions.emplace_back().symbol = symbol;
    }
    shared_.try_emplace(std::string(symbol), entry->second);
    return entry->second;
  }

  // The GOT entry that decides where a call leads, or null.
  static const DataPointer* GotEntry(OpenModule& module, const Target& target) {
    const auto pointer_at = [&module](uint64_t address) {
      const DataPointer* pointer = FindPointer(module.pointers, address);
      return pointer != nullptr && pointer->in_got && pointer->to_code ? pointer : nullptr;
    };
    if (target.kind == Target::Kind::kPointerAt) return pointer_at(target.number);
    if (target.kind != Target::Kind::kAddress) return nullptr;
    const CodeRange code{target.number, module.file.PltCodeFrom(target.number)};
    if (code.bytes.empty()) return nullptr;
    const auto [entry, added] = module.plt_entries.try_emplace(target.number);
    if (added) entry->second = pointer_at(GotEntryOf(code).value_or(0));
    return entry->second;
  }

  // Empty for an indirect call.
  std::optional<GraphIndex> Callee(OpenModule& module, const Target& target) {
    if (const DataPointer* entry = GotEntry(module, target)) {
      return entry->symbol.empty() ? FunctionAt(module, entry->address, "") : FunctionNamed(entry->symbol);
    }
    if (target.kind != Target::Kind::kAddress || module.file.FunctionCodeFrom(target.number).empty())
      return std::nullopt;
    return FunctionAt(module, target.number, "");
  }

  // A symbol may lack a type, and name data, so it counts only if a module defines it as a function.
  std::optional<GraphIndex> Pointee(OpenModule& module, const DataPointer& pointer) {
    if (pointer.symbol.empty()) return Pointee(module, {Target::Kind::kAddress, pointer.address});
    if (!exports_.contains(pointer.symbol) || IsNoIndirectTarget(pointer.symbol)) return std::nullopt;
    return FunctionNamed(pointer.symbol);
  }

  std::optional<GraphIndex> Pointee(OpenModule& module, Target target) {
    if (const DataPointer* entry = GotEntry(module, target)) {
      if (!entry->symbol.empty()) return Pointee(module, *entry);
      target = {Target::Kind::kAddress, entry->address};
    }
    const auto body =
        target.kind == Target::Kind::kAddress ? module.bodies->StartingAt(target.number) : std::nullopt;
    if (!body || IsNoIndirectTarget(graph_.functions[module.first + *body].symbol)) return std::nullopt;
    return module.first + *body;
  }

  void AddPossible(GraphIndex caller, std::optional<GraphIndex> callee) {
    if (callee) graph_.functions[caller].calls.push_back({.callee = *callee, .possible = true});
  }

  void AddCall(OpenModule& module, GraphIndex caller, const Transfer& transfer) {
    const bool is_call = transfer.kind == Transfer::Kind::kCall;
    const std::optional<GraphIndex> callee = Callee(module, transfer.target);
    if (!callee) {
      if (transfer.target.kind == Target::Kind::kAddress) return;  // An undefined weak function.
      graph_.functions[caller].has_indirect_calls = true;
      graph_.functions[caller].has_indirect_tail_calls |= !is_call;
      indirect_.AddCall(caller, transfer.target);
      return;
    }

    graph_.functions[caller].calls.push_back({.callee = *callee, .direct = is_call, .tail = !is_call});
    if (*callee >= body_of_.size() || !body_of_[*callee].second->is_resolver) return;
    const auto [home, resolver] = body_of_[*callee];
    for (const Target& version : resolver->code.addresses) AddPossible(caller, Pointee(*home, version));
  }

  void AddCalls(OpenModule& module) {
    GraphIndex caller = module.first;
    for (const Body& body : module.bodies->all()) {
      for (const Transfer& transfer : body.code.transfers) {
        if (transfer.kind == Transfer::Kind::kReturn || transfer.kind == Transfer::Kind::kTrap) continue;
        const Target& target = transfer.target;
        const bool inside = transfer.kind != Transfer::Kind::kCall
                                ? body.StaysInside(transfer)
                                : target.kind == Target::Kind::kAddress && target.number != body.address() &&
                                      body.Contains(target.number);
        if (!inside) AddCall(module, caller, transfer);
      }
      for (const Target& address : body.code.addresses) {
        if (const auto function = Pointee(module, address)) indirect_.AddAddressTaken(*function);
      }
      // What is handed to qsort, pthread_create or OpenMP's runtime is called by code outside the graph.
      for (const PassedAddress& passed : body.code.passed) {
        const std::optional<GraphIndex> callee = Callee(module, passed.callee);
        if (callee && !graph_.functions[*callee].has_body)
          AddPossible(caller, Pointee(module, passed.argument));
      }
      ++caller;
    }
    indirect_.AddData(module.file, module.symbols, module.pointers,
                      [&](const DataPointer& pointer) { return Pointee(module, pointer); });
  }

  static bool HasWayOut(const Body& body) {
    return std::ranges::any_of(body.code.transfers, [&](const Transfer& transfer) {
      return transfer.kind != Transfer::Kind::kCall && transfer.kind != Transfer::Kind::kTrap &&
             !body.StaysInside(transfer);
    });
  }

  void AddLoops(OpenModule& module) {
    std::unordered_map<GraphIndex, bool> known;
    const auto returns = [&](const Target& target) {
      const std::optional<GraphIndex> callee = Callee(module, target);
      if (!callee) return true;
      const auto [entry, added] = known.try_emplace(*callee);
      if (added) {
        entry->second = *callee < body_of_.size() ? HasWayOut(*body_of_[*callee].second)
                                                  : !NeverReturns(graph_.functions[*callee].symbol);
      }
      return entry->second;
    };
    GraphIndex index = module.first;
    for (const Body& body : module.bodies->all()) {
      const Loops loops = FindLoops(body, returns);
      graph_.functions[index].loops = loops.count;
      graph_.functions[index++].loop_depth = loops.depth;
    }
  }

  std::vector<std::string>& notes_;
  CallGraph graph_;
  std::vector<std::unique_ptr<OpenModule>> open_;
  std::vector<std::pair<OpenModule*, const Body*>>
      body_of_;  // Functions with a body come first in the graph.
  std::unordered_map<std::string_view, std::pair<OpenModule*, uint64_t>> exports_;
  std::unordered_map<std::string_view, GraphIndex> imports_;
  SharedFunctions shared_;
  IndirectCalls indirect_;
};

}  // namespace

CallGraph GraphOfModules(std::span<const Module> modules, const std::vector<bool>& wanted,
                         std::vector<std::string>& notes) {
  return GraphBuilder(modules, notes).Build(wanted);
}

CallGraph GraphOfModules(std::span<const Module> modules) {
  std::vector<std::string> notes;
  return GraphOfModules(modules, {}, notes);
}

}  // namespace flip::analysis
