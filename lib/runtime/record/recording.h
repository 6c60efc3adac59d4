#pragma once

#include <atomic>

namespace flip::runtime {

// 0 between flip_stop() and flip_start(). Programs read it through the API.
inline constinit std::atomic<int> recording = 1;

inline bool IsRecording() { return recording.load(std::memory_order_acquire) != 0; }

}  // namespace flip::runtime
