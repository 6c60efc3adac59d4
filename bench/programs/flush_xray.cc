// XRay's flight recorder writes nothing unless the program asks it to.

#include <xray/xray_log_interface.h>

namespace {

[[clang::xray_never_instrument, gnu::destructor]] void Flush() {
  __xray_log_finalize();
  __xray_log_flushLog();
}

}  // namespace
