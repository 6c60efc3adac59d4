// None of this is ported yet: FLIP runs here on compiler-rt's engine and the monotonic clock, without tools.
#include "runtime/os/signal_frame.h"

namespace flip::runtime {

uintptr_t SledBase() { return 0; }
void SetSledBase(uintptr_t) {}
void SpeedUpSledBase() {}
bool CycleCounterIsFit() { return false; }
bool HasShadowStack() { return false; }
size_t PrepareToRunApart() { return 0; }
void RunApart(void (*)(void*), void*, void*) {}
bool CanMoveSignalFrames() { return false; }
void MoveSignalFrame(uintptr_t, MovedHandler, int, siginfo_t*, ucontext_t*, SignalSet) {}
void ReplaceSignalStackInUse(const stack_t&) {}

}  // namespace flip::runtime
