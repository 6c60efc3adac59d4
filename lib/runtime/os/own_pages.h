// Where FLIP's reservations lie, so that the program's mlockall() can leave them out. system.h has the
// functions that make them. Usable from any context.
#pragma once

#include <cstddef>
#include <cstdint>

namespace flip::runtime {

// For a mapping that FLIP has made in another way. It lasts until ReleasePages().
void NoteReservation(const void* pages, size_t bytes);

void ForEachReservation(void (*visit)(uintptr_t begin, uintptr_t end, void* context), void* context);

// Whether the kernel locks new mappings, which reservations must then evade.
void NoteThatNewPagesAreLocked(bool are_locked);
bool NewPagesAreLocked();

}  // namespace flip::runtime
