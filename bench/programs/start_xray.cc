// Runs the XRay mode that XRAY_MODE names, with its defaults. Only the basic mode can do without such calls.

#include <xray/xray_interface.h>
#include <xray/xray_log_interface.h>

#include <cstdlib>

namespace {

void Flush() {
  __xray_log_finalize();
  __xray_log_flushLog();
}

[[gnu::constructor]] void Start() {
  const char* mode = std::getenv("XRAY_MODE");
  if (mode == nullptr) return;
  if (__xray_log_select_mode(mode) != XRAY_REGISTRATION_OK ||
      __xray_log_init_mode(mode, "") != XRAY_LOG_INITIALIZED || __xray_patch() != SUCCESS) {
    std::abort();
  }
  std::atexit(Flush);
}

}  // namespace
