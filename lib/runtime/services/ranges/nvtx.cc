// FLIP as a tool of NVTX. The types and numbers are those of nvToolsExt.h and nvtxTypes.h. Each library that
// uses NVTX has a copy of it, with its own table of functions.

#include <dlfcn.h>

#include <array>
#include <locale>
#include <mutex>
#include <set>
#include <string>
#include <unordered_map>

#include "runtime/os/warnings.h"
#include "runtime/record/threads/events.h"
#include "runtime/services/ranges/interfaces.h"
#include "runtime/services/regions/regions.h"

namespace flip::runtime {
namespace {

using Handle = const void*;  // Of a domain or a registered string.
using Id = uint64_t;
using Slot = void (*)();
using GetExportTable = const void* (*)(uint32_t id);

enum MessageType : int32_t { kAscii = 1, kWide = 2, kRegistered = 3 };

struct Attributes {
  std::array<uint64_t, 4> version_category_color_and_payload;
  MessageType message_type;
  const void* message;
};

struct Callbacks {
  size_t size;
  int (*get_function_table)(int module, Slot*** table, unsigned* size);
};

constexpr const char* kInitialize = "InitializeInjectionNvtx2";

// What a push and a pop return without a tool.
constexpr int kNoDepth = -2;

// The user's own tool. It hears of each event outside FLIP's region, and makes the ids and handles.
struct Tool {
  void* library;
  Id (*start)(const Attributes*);
  Id (*start_ascii)(const char*);
  Id (*start_wide)(const wchar_t*);
  void (*end)(Id);
  int (*push)(const Attributes*);
  int (*push_ascii)(const char*);
  int (*push_wide)(const wchar_t*);
  int (*pop)();
  Id (*start_in)(Handle, const Attributes*);
  void (*end_in)(Handle, Id);
  int (*push_in)(Handle, const Attributes*);
  int (*pop_in)(Handle);
  Handle (*register_ascii)(Handle, const char*);
  Handle (*register_wide)(Handle, const wchar_t*);
  Handle (*create_ascii)(const char*);
  Handle (*create_wide)(const wchar_t*);
};

constinit Tool tool{};
constinit std::atomic<bool> is_attached = false;
constinit std::atomic<Id> latest_id = 0;

// FLIP's own handle is the address of a text in `all`.
struct Texts {
  std::set<std::string, std::less<>> all;
  std::unordered_map<Handle, const char*> by_handle_of_tool;
};

constinit Mutex texts_mutex;
constinit Texts* texts = nullptr;

// The latest ranges that were ended by another thread than their own, which closes them when it finds them.
constinit std::array<std::atomic<RangeOwner>, 1024> ended_elsewhere{};
constinit std::atomic<uint64_t> ended_elsewhere_count = 0;
constinit thread_local uint64_t ended_elsewhere_seen [[gnu::tls_model("initial-exec")]] = 0;

// A longer name is cut. The program's locale has no say in it.
FixedText<1024> Utf8Of(const wchar_t* text) {
  struct Converter : std::codecvt<char32_t, char8_t, std::mbstate_t> {};
  const std::u32string_view wide = text != nullptr ? reinterpret_cast<const char32_t*>(text) : U"";
  std::array<char8_t, 1024> bytes;
  std::mbstate_t state{};
  const char32_t* read = nullptr;
  char8_t* written = nullptr;
  Converter().out(state, wide.begin(), wide.end(), read, bytes.begin(), bytes.end(), written);
  return FixedText<1024>(
      std::string_view(reinterpret_cast<const char*>(bytes.data()), written - bytes.data()));
}

std::string_view ViewOf(const char* text) { return text != nullptr ? text : ""; }

Handle Keep(std::string_view text, Handle of_tool) {
  const UncountedScope uncounted(current_thread);
  const std::lock_guard lock(texts_mutex);
  if (texts == nullptr) texts = new Texts;
  const char* kept = texts->all.emplace(text).first->c_str();
  if (tool.library == nullptr) return kept;
  texts->by_handle_of_tool[of_tool != nullptr ? of_tool : kept] = kept;
  return of_tool != nullptr ? of_tool : kept;
}

[[gnu::noinline]] const char* TextOfTool(Handle handle) {
  const std::lock_guard lock(texts_mutex);
  if (texts == nullptr) return nullptr;
  const auto found = texts->by_handle_of_tool.find(handle);
  return found != texts->by_handle_of_tool.end() ? found->second : nullptr;
}

[[gnu::noinline]] void CloseEndedElsewhere(const Registers& caller) {
  const uint64_t count = ended_elsewhere_count;
  uint64_t next = std::max(ended_elsewhere_seen, count - std::min<uint64_t>(count, ended_elsewhere.size()));
  for (; next < count; ++next) EndRange(ended_elsewhere[next % ended_elsewhere.size()], caller);
  ended_elsewhere_seen = count;
}

[[gnu::always_inline]] inline void CatchUp(const Registers& caller) {
  if (ended_elsewhere_count.load(std::memory_order_relaxed) != ended_elsewhere_seen)
    CloseEndedElsewhere(caller);
}

// Apart, so that other names do not need its stack.
[[gnu::noinline]] void BeginWide(const void* name, RangeOwner owner, const Registers& caller) {
  BeginRange(Utf8Of(static_cast<const wchar_t*>(name)).view(), owner, caller);
}

FLIP_COUNTING_CODE void Begin(MessageType type, const void* message, RangeOwner owner,
                              const Registers& caller) {
  CatchUp(caller);
  if (type == kWide) return BeginWide(message, owner, caller);
  if (type == kRegistered && tool.library != nullptr) message = TextOfTool(message);
  BeginRange(ViewOf(type == kAscii || type == kRegistered ? static_cast<const char*>(message) : nullptr),
             owner, caller);
}

[[gnu::always_inline]] inline void Begin(const Attributes* event, RangeOwner owner, const Registers& caller) {
  Begin(event != nullptr ? event->message_type : kAscii, event != nullptr ? event->message : nullptr, owner,
        caller);
}

// Each domain has a stack of its own, and each started range is one.
RangeOwner OwnerOf(Handle domain) {
  return kNvtxDomains + (reinterpret_cast<uintptr_t>(domain) & kOwnerMask);
}
RangeOwner OwnerOf(Id id) { return kNvtxStarted + (id & kOwnerMask); }

template <typename... Arguments>
[[gnu::always_inline]] inline Id NewId(Id (*theirs)(Arguments...), Arguments... arguments) {
  return theirs != nullptr ? theirs(arguments...) : ++latest_id;
}

template <typename... Arguments>
[[gnu::always_inline]] inline int DepthFrom(int (*theirs)(Arguments...), Arguments... arguments) {
  return theirs != nullptr ? theirs(arguments...) : kNoDepth;
}

FLIP_COUNTING_CODE void EndStarted(Id id, const Registers& caller) {
  CatchUp(caller);
  if (EndRange(OwnerOf(id), caller) || id == 0) return;
  const std::lock_guard lock(texts_mutex);
  ended_elsewhere[ended_elsewhere_count % ended_elsewhere.size()] = OwnerOf(id);
  if (ended_elsewhere_count++ == 0) {
    Warn(
        {"an NVTX range was ended by another thread than the one that started it; such a range is shown on "
         "the first thread, until that one's next NVTX call"});
  }
}

FLIP_COUNTING_CODE Id Start(const Attributes* event) {
  const Id id = NewId(tool.start, event);
  Begin(event, OwnerOf(id), FLIP_CALLER_REGISTERS());
  return id;
}

FLIP_COUNTING_CODE Id StartAscii(const char* name) {
  const Id id = NewId(tool.start_ascii, name);
  Begin(kAscii, name, OwnerOf(id), FLIP_CALLER_REGISTERS());
  return id;
}

Id StartWide(const wchar_t* name) {
  const Id id = NewId(tool.start_wide, name);
  Begin(kWide, name, OwnerOf(id), FLIP_CALLER_REGISTERS());
  return id;
}

FLIP_COUNTING_CODE Id StartIn(Handle domain, const Attributes* event) {
  const Id id = NewId(tool.start_in, domain, event);
  Begin(event, OwnerOf(id), FLIP_CALLER_REGISTERS());
  return id;
}

FLIP_COUNTING_CODE void End(Id id) {
  EndStarted(id, FLIP_CALLER_REGISTERS());
  if (tool.end != nullptr) tool.end(id);
}

FLIP_COUNTING_CODE void EndIn(Handle domain, Id id) {
  EndStarted(id, FLIP_CALLER_REGISTERS());
  if (tool.end_in != nullptr) tool.end_in(domain, id);
}

FLIP_COUNTING_CODE int Push(const Attributes* event) {
  const int depth = DepthFrom(tool.push, event);
  Begin(event, kNvtxDomains, FLIP_CALLER_REGISTERS());
  return depth;
}

FLIP_COUNTING_CODE int PushAscii(const char* name) {
  const int depth = DepthFrom(tool.push_ascii, name);
  Begin(kAscii, name, kNvtxDomains, FLIP_CALLER_REGISTERS());
  return depth;
}

int PushWide(const wchar_t* name) {
  const int depth = DepthFrom(tool.push_wide, name);
  Begin(kWide, name, kNvtxDomains, FLIP_CALLER_REGISTERS());
  return depth;
}

FLIP_COUNTING_CODE int PushIn(Handle domain, const Attributes* event) {
  const int depth = DepthFrom(tool.push_in, domain, event);
  Begin(event, OwnerOf(domain), FLIP_CALLER_REGISTERS());
  return depth;
}

FLIP_COUNTING_CODE int Pop() {
  const Registers caller = FLIP_CALLER_REGISTERS();
  CatchUp(caller);
  EndRange(kNvtxDomains, caller);
  return DepthFrom(tool.pop);
}

FLIP_COUNTING_CODE int PopIn(Handle domain) {
  const Registers caller = FLIP_CALLER_REGISTERS();
  CatchUp(caller);
  EndRange(OwnerOf(domain), caller);
  return DepthFrom(tool.pop_in, domain);
}

Handle RegisterAscii(Handle domain, const char* text) {
  return Keep(ViewOf(text), tool.register_ascii != nullptr ? tool.register_ascii(domain, text) : nullptr);
}

Handle RegisterWide(Handle domain, const wchar_t* text) {
  return Keep(Utf8Of(text).view(),
              tool.register_wide != nullptr ? tool.register_wide(domain, text) : nullptr);
}

Handle CreateAscii(const char* name) {
  return tool.create_ascii != nullptr ? tool.create_ascii(name) : Keep(ViewOf(name), nullptr);
}

Handle CreateWide(const wchar_t* name) {
  return tool.create_wide != nullptr ? tool.create_wide(name) : Keep(Utf8Of(name).view(), nullptr);
}

// The functions of one module of one copy of NVTX.
class FunctionTable {
 public:
  FunctionTable(const Callbacks& callbacks, int module) {
    if (callbacks.get_function_table(module, &slots_, &size_) == 0) size_ = 0;
    for (unsigned i = 1; i < std::min<size_t>(size_, untouched_.size()); ++i) untouched_[i] = *slots_[i];
  }

  // What the user's tool has put in since this was made goes to `theirs`.
  template <typename Function>
  void Take(unsigned index, Function* ours, Function*& theirs) {
    if (index >= size_) return;
    if (*slots_[index] != untouched_[index]) theirs = reinterpret_cast<Function*>(*slots_[index]);
    *slots_[index] = reinterpret_cast<Slot>(ours);
  }

 private:
  Slot** slots_ = nullptr;
  unsigned size_ = 0;
  std::array<Slot, 16> untouched_{};
};

int Attach(GetExportTable get_export_table) {
  constexpr uint32_t kCallbacksTable = 1;
  constexpr int kCore = 1;
  constexpr int kDomains = 5;
  const auto* callbacks = static_cast<const Callbacks*>(get_export_table(kCallbacksTable));
  if (callbacks == nullptr) return 0;
  FunctionTable core(*callbacks, kCore);
  FunctionTable domains(*callbacks, kDomains);
  if (tool.library != nullptr) {
    const auto attach = reinterpret_cast<decltype(&Attach)>(dlsym(tool.library, kInitialize));
    // NVTX then turns all its functions off, as it would without FLIP.
    if (attach == nullptr || attach(get_export_table) == 0) return 0;
  }
  is_attached = true;
  core.Take(4, Start, tool.start);
  core.Take(5, StartAscii, tool.start_ascii);
  core.Take(6, StartWide, tool.start_wide);
  core.Take(7, End, tool.end);
  core.Take(8, Push, tool.push);
  core.Take(9, PushAscii, tool.push_ascii);
  core.Take(10, PushWide, tool.push_wide);
  core.Take(11, Pop, tool.pop);
  domains.Take(2, StartIn, tool.start_in);
  domains.Take(3, EndIn, tool.end_in);
  domains.Take(4, PushIn, tool.push_in);
  domains.Take(5, PopIn, tool.pop_in);
  domains.Take(10, RegisterAscii, tool.register_ascii);
  domains.Take(11, RegisterWide, tool.register_wide);
  domains.Take(12, CreateAscii, tool.create_ascii);
  domains.Take(13, CreateWide, tool.create_wide);
  return 1;
}

// NVTX uses such a tool only if the variable names none.
bool HasToolLinkedIn(const Asker& nvtx) {
  constexpr const char* kOfAnyModule = "InitializeInjectionNvtx2Preinject";
  if (nvtx.FunctionUsesText(kOfAnyModule) && dlsym(RTLD_DEFAULT, kOfAnyModule) != nullptr) return true;
  const uintptr_t pointer = nvtx.AddressOf("InitializeInjectionNvtx2_fnptr");
  if (pointer != 0) return *reinterpret_cast<void**>(pointer) != nullptr;
  return nvtx.module().image->stripped() && nvtx.FunctionUsesPointerToCode();
}

}  // namespace

bool OfferToNvtx(const Asker& asker, const char* value) {
  // Programs read the variable too, to learn whether they are profiled. Version 2 is a library of its own.
  if (!asker.FunctionUsesText(kInitialize) && asker.module().path.find("/libnvToolsExt") == std::string::npos)
    return false;
  if (value != nullptr) {
    void* library = dlopen(value, RTLD_LAZY);
    // The copies of NVTX that FLIP serves all have one tool.
    if (library == nullptr || (is_attached && library != tool.library)) return false;
    tool.library = library;
    return true;
  }
  if (HasToolLinkedIn(asker)) {
    Warn({asker.module().path, " has a tool for NVTX linked in, so its ranges are not shown as regions"});
    return false;
  }
  return tool.library == nullptr;
}

void* NvtxEntryPoint() { return reinterpret_cast<void*>(Attach); }

void ResetNvtxInChild(Profiler& /*profiler*/) { texts_mutex.ResetInChild(); }

}  // namespace flip::runtime
