#include "report/trace/otf2/archive.h"

#include <cstdlib>
#include <utility>

#include "base/error.h"

namespace flip::report::otf2 {
namespace {

OTF2_FlushType AlwaysFlush(void* /*data*/, OTF2_FileType /*type*/, OTF2_LocationRef /*location*/,
                           void* /*caller*/, bool /*final*/) {
  return OTF2_FLUSH;
}

// Refusing a second chunk makes libotf2 write the first. By itself it would gather 128 MiB.
void* AllocateOneChunk(void* /*data*/, OTF2_FileType /*type*/, OTF2_LocationRef /*location*/, void** chunk,
                       uint64_t size) {
  if (*chunk != nullptr) return nullptr;
  *chunk = std::malloc(size);
  return *chunk;
}

void FreeChunk(void* /*data*/, OTF2_FileType /*type*/, OTF2_LocationRef /*location*/, void** chunk,
               bool /*final*/) {
  std::free(std::exchange(*chunk, nullptr));
}

constexpr OTF2_FlushCallbacks kFlushCallbacks = {.otf2_pre_flush = AlwaysFlush, .otf2_post_flush = nullptr};
constexpr OTF2_MemoryCallbacks kMemoryCallbacks = {.otf2_allocate = AllocateOneChunk,
                                                   .otf2_free_all = FreeChunk};

}  // namespace

Archive::Archive(const std::string& directory, std::string name)
    : name_(std::move(name)),
      archive_(
          OTF2_Archive_Open(directory.c_str(), "traces", OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_EVENTS_DEFAULT,
                            OTF2_CHUNK_SIZE_DEFINITIONS_DEFAULT, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE),
          OTF2_Archive_Close) {
  OTF2_Archive* archive = Checked(archive_.get());
  Check(OTF2_Archive_SetFlushCallbacks(archive, &kFlushCallbacks, nullptr));
  Check(OTF2_Archive_SetMemoryCallbacks(archive, &kMemoryCallbacks, nullptr));
  Check(OTF2_Archive_SetSerialCollectiveCallbacks(archive));
  Check(OTF2_Archive_SetCreator(archive, "FLIP"));
  Check(OTF2_Archive_OpenEvtFiles(archive));
  Check(OTF2_Archive_OpenDefFiles(archive));
  definitions_ = Checked(OTF2_Archive_GetGlobalDefWriter(archive));
}

uint64_t Archive::WriteLocation(OTF2_LocationRef location,
                                const std::function<void(OTF2_EvtWriter*)>& write) {
  OTF2_EvtWriter* writer = Checked(OTF2_Archive_GetEvtWriter(archive_.get(), location));
  write(writer);
  uint64_t events = 0;
  Check(OTF2_EvtWriter_GetNumberOfEvents(writer, &events));
  Check(OTF2_Archive_CloseEvtWriter(archive_.get(), writer));
  // Readers expect a file of local definitions, though all are global.
  Check(OTF2_Archive_CloseDefWriter(archive_.get(),
                                    Checked(OTF2_Archive_GetDefWriter(archive_.get(), location))));
  return events;
}

void Archive::Check(OTF2_ErrorCode code) const {
  if (first_error_ != OTF2_SUCCESS) code = first_error_;
  if (code != OTF2_SUCCESS) throw Error("cannot write " + name_ + ": " + OTF2_Error_GetDescription(code));
}

void Archive::Close() {
  Check(OTF2_Archive_CloseEvtFiles(archive_.get()));
  Check(OTF2_Archive_CloseDefFiles(archive_.get()));
  Check(OTF2_Archive_Close(archive_.release()));
}

OTF2_ErrorCode Archive::NoteError(void* archive, const char* /*file*/, uint64_t /*line*/,
                                  const char* /*function*/, OTF2_ErrorCode code, const char* /*format*/,
                                  va_list /*arguments*/) {
  OTF2_ErrorCode& first = static_cast<Archive*>(archive)->first_error_;
  if (first == OTF2_SUCCESS && code > OTF2_SUCCESS) first = code;  // Warnings are negative.
  return code;
}

}  // namespace flip::report::otf2
