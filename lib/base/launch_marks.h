// What `flip run` and the runtime agree on besides the settings.
#pragma once

namespace flip {

// The id of the process that `flip run` became, or zeros once a program with sleds has started in it.
inline constexpr const char* kFirstProcessVariable = "FLIP_FIRST_PROCESS";

// The option with which AddressSanitizer lets libflip.so be loaded ahead of it.
inline constexpr const char* kAsanAfterFlip = "verify_asan_link_order=0";

}  // namespace flip
