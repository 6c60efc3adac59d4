#include "runtime/os/own_pages.h"

#include <sys/mman.h>

#include <array>
#include <atomic>

#include "runtime/os/system.h"

namespace flip::runtime {
namespace {

struct Reservation {
  std::atomic<uintptr_t> begin;  // 0 while the entry is free.
  std::atomic<size_t> bytes;
};

struct Ledger {
  Ledger* older;
  std::array<Reservation, 255> entries;
};

constinit Ledger first_ledger{};
constinit std::atomic<Ledger*> newest_ledger = &first_ledger;
constinit std::atomic<bool> new_pages_are_locked = false;

// Returns the address or the negated error number.
long MapUnlocked(size_t bytes) {
  constexpr int kAccess = PROT_READ | PROT_WRITE;
  constexpr int kFlags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  if (!new_pages_are_locked) return Syscall(SYS_mmap, nullptr, bytes, kAccess, kFlags, -1, 0);

  // A mapping that has been unlocked stays so as it grows, and no longer counts against `ulimit -l`.
  const long seed = Syscall(SYS_mmap, nullptr, PageSize(), kAccess, kFlags, -1, 0);
  if (seed < 0) return seed;
  Syscall(SYS_munlock, seed, PageSize());
  const long address = Syscall(SYS_mremap, seed, PageSize(), bytes, MREMAP_MAYMOVE);
  if (address < 0) Syscall(SYS_munmap, seed, PageSize());
  return address;
}

// Without memory for a note, the pages are merely taken for the program's.
void Note(uintptr_t begin, size_t bytes) {
  Ledger* ledger = newest_ledger;
  for (Reservation& entry : ledger->entries) {
    if (uintptr_t free = 0; entry.begin == 0 && entry.begin.compare_exchange_strong(free, begin)) {
      entry.bytes = bytes;
      return;
    }
  }
  const long address = MapUnlocked(sizeof(Ledger));
  if (address < 0) return;
  auto* added = reinterpret_cast<Ledger*>(address);
  added->entries[0].begin = address;
  added->entries[0].bytes = sizeof(Ledger);
  added->entries[1].begin = begin;
  added->entries[1].bytes = bytes;
  do {
    added->older = ledger;
  } while (!newest_ledger.compare_exchange_weak(ledger, added));
}

// Returns the entry, emptied but still taken, or null. Do so before the addresses can become the program's.
Reservation* Withdraw(void* pages) {
  for (Ledger* ledger = newest_ledger; ledger != nullptr; ledger = ledger->older) {
    for (Reservation& entry : ledger->entries) {
      if (entry.begin == reinterpret_cast<uintptr_t>(pages) && entry.bytes.exchange(0) != 0) return &entry;
    }
  }
  return nullptr;
}

}  // namespace

void* ReservePages(size_t bytes) {
  const long address = MapUnlocked(bytes);
  if (address < 0) return nullptr;
  // One touched call count must not cost a huge page. Small reservations merge into large ones, too.
  Syscall(SYS_madvise, address, bytes, MADV_NOHUGEPAGE);
  Note(address, bytes);
  return reinterpret_cast<void*>(address);
}

void* GrowPages(void* pages, size_t bytes, size_t new_bytes) {
  Reservation* entry = Withdraw(pages);
  const long moved = Syscall(SYS_mremap, pages, bytes, new_bytes, MREMAP_MAYMOVE);
  if (entry != nullptr) {
    if (moved >= 0) entry->begin = moved;
    entry->bytes = moved >= 0 ? new_bytes : bytes;
  }
  return moved >= 0 ? reinterpret_cast<void*>(moved) : nullptr;
}

void ReleasePages(void* pages, size_t bytes) {
  if (Reservation* entry = Withdraw(pages)) entry->begin = 0;
  Syscall(SYS_munmap, pages, bytes);
}

void NoteReservation(const void* pages, size_t bytes) { Note(reinterpret_cast<uintptr_t>(pages), bytes); }

void ForEachReservation(void (*visit)(uintptr_t begin, uintptr_t end, void* context), void* context) {
  for (const Ledger* ledger = newest_ledger; ledger != nullptr; ledger = ledger->older) {
    for (const Reservation& entry : ledger->entries) {
      const uintptr_t begin = entry.begin;
      const size_t bytes = entry.bytes;
      if (bytes != 0 && begin == entry.begin) visit(begin, begin + bytes, context);
    }
  }
}

void NoteThatNewPagesAreLocked(bool are_locked) { new_pages_are_locked = are_locked; }
bool NewPagesAreLocked() { return new_pages_are_locked; }

}  // namespace flip::runtime
