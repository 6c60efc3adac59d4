#include "report/files/temporary_path.h"

#include <absl/strings/str_cat.h>
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <mutex>
#include <random>
#include <string_view>

#include "base/error.h"

namespace flip::report {
namespace {

constexpr std::array kEndingSignals = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE,
                                       SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ};

constinit std::mutex list_mutex;
constinit std::atomic<TemporaryPath*> first = nullptr;

sigset_t EndingSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : kEndingSignals) sigaddset(&signals, signal);
  return signals;
}

// A signal that is ignored, or that Python handles, ends nothing and is left alone.
void ReplaceHandlers(sighandler_t from, sighandler_t to) {
  for (const int signal : kEndingSignals) {
    struct sigaction action{};
    if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler != from) continue;
    action.sa_handler = to;
    action.sa_mask = EndingSignals();
    sigaction(signal, &action, nullptr);
  }
}

// Unlike std::filesystem::remove_all(), it is safe in a signal handler. It follows no link.
void RemoveTree(int parent, const char* name) {
  if (unlinkat(parent, name, 0) == 0) return;
  const int directory = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (directory < 0) return;
  alignas(dirent64) std::array<char, 4096> buffer{};
  for (ssize_t size = 0; (size = getdents64(directory, buffer.data(), buffer.size())) > 0;) {
    for (ssize_t offset = 0; offset < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&buffer[offset]);
      if (const std::string_view child = entry->d_name; child != "." && child != "..")
        RemoveTree(directory, entry->d_name);
      offset += entry->d_reclen;
    }
  }
  close(directory);
  unlinkat(parent, name, AT_REMOVEDIR);
}

}  // namespace

TemporaryPath::TemporaryPath(const std::filesystem::path& prefix) : path_(prefix) {
  std::random_device random;
  path_ += absl::StrCat(absl::Hex(random(), absl::kZeroPad8), absl::Hex(random(), absl::kZeroPad8));
  const std::lock_guard lock(list_mutex);
  next_ = first.load();
  first = this;
  if (next_ == nullptr) ReplaceHandlers(SIG_DFL, RemoveAllAndEnd);
}

TemporaryPath::~TemporaryPath() {
  if (!stays_) RemoveTree(AT_FDCWD, path_.c_str());
  const std::lock_guard lock(list_mutex);
  std::atomic<TemporaryPath*>* link = &first;
  while (*link != this) link = &link->load()->next_;
  *link = next_.load();
  if (first == nullptr) ReplaceHandlers(RemoveAllAndEnd, SIG_DFL);
}

void TemporaryPath::RemoveAllAndEnd(int signal) {
  for (const TemporaryPath* temporary = first; temporary != nullptr; temporary = temporary->next_) {
    if (!temporary->stays_) RemoveTree(AT_FDCWD, temporary->path_.c_str());
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

TemporaryDirectory::TemporaryDirectory(const std::string& prefix, const std::string& remedy)
    : TemporaryPath(prefix) {
  if (mkdir(path().c_str(), S_IRWXU) != 0)
    throw Error("cannot make the directory " + path().string() + ": " + std::strerror(errno) + "; " + remedy);
}

HeldSignals::HeldSignals() {
  const sigset_t held = EndingSignals();
  pthread_sigmask(SIG_BLOCK, &held, &original_);
}

HeldSignals::~HeldSignals() { pthread_sigmask(SIG_SETMASK, &original_, nullptr); }

}  // namespace flip::report
