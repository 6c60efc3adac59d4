// An OTF2 archive that is being written, with libotf2's failures as exceptions.
#pragma once

#include <otf2/otf2.h>

#include <cstdarg>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

namespace flip::report::otf2 {

// Only one may exist at a time, since libotf2 has one error handler. All functions throw Error.
class Archive {
 public:
  // Messages call the directory `name`.
  Archive(const std::string& directory, std::string name);
  Archive(const Archive&) = delete;
  Archive& operator=(const Archive&) = delete;
  ~Archive() = default;

  // Lets `write` fill one location, whose files are then closed. Returns the number of events.
  uint64_t WriteLocation(OTF2_LocationRef location, const std::function<void(OTF2_EvtWriter*)>& write);

  [[nodiscard]] OTF2_GlobalDefWriter* definitions() const { return definitions_; }
  void Check(OTF2_ErrorCode code) const;
  void Close();

 private:
  static OTF2_ErrorCode NoteError(void* archive, const char* file, uint64_t line, const char* function,
                                  OTF2_ErrorCode code, const char* format, va_list arguments);

  template <typename Handle>
  Handle* Checked(Handle* handle) const {
    Check(handle == nullptr ? OTF2_ERROR_INVALID : OTF2_SUCCESS);
    return handle;
  }

  // Some failures, such as that of a last write, reach only the handler.
  class ErrorHandler {
   public:
    explicit ErrorHandler(Archive* archive) { OTF2_Error_RegisterCallback(NoteError, archive); }
    ErrorHandler(const ErrorHandler&) = delete;
    ErrorHandler& operator=(const ErrorHandler&) = delete;
    ~ErrorHandler() { OTF2_Error_RegisterCallback(nullptr, nullptr); }
  };

  std::string name_;
  OTF2_ErrorCode first_error_ = OTF2_SUCCESS;
  ErrorHandler handler_{this};
  std::unique_ptr<OTF2_Archive, decltype(&OTF2_Archive_Close)> archive_;
  OTF2_GlobalDefWriter* definitions_ = nullptr;
};

}  // namespace flip::report::otf2
