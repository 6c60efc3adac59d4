#pragma once

#include <cstdint>
#include <cstdlib>
#include <type_traits>

namespace flip::mpi {

// An MPI handle, which is a pointer in Open MPI and an integer in MPICH. No valid one is 0.
using Key = uintptr_t;

template <typename Handle>
Key KeyOf(Handle handle) {
  return (Key)handle;  // NOLINT: pointers and integers alike.
}

// A hash table that needs no C++ library, does not throw, and is never destroyed: static destructors call
// MPI.
template <typename Value>
class HandleMap {
  static_assert(std::is_trivially_copyable_v<Value>);

 public:
  [[nodiscard]] Value* Find(Key key) const {
    if (size_ == 0) return nullptr;
    Slot& slot = SlotFor(key);
    return slot.key != 0 ? &slot.value : nullptr;
  }

  // Returns false if there is no memory.
  bool Set(Key key, const Value& value) {
    if (2 * size_ >= mask_ && !Grow()) return false;
    Slot& slot = SlotFor(key);
    size_ += slot.key == 0;
    slot = {key, value};
    return true;
  }

  void Erase(Key key) {
    if (Find(key) == nullptr) return;
    size_t hole = &SlotFor(key) - slots_;
    for (size_t i = (hole + 1) & mask_; slots_[i].key != 0; i = (i + 1) & mask_) {
      if (((i - Home(slots_[i].key)) & mask_) < ((i - hole) & mask_)) continue;
      slots_[hole] = slots_[i];
      hole = i;
    }
    slots_[hole].key = 0;
    --size_;
  }

  void Clear() {
    std::free(slots_);
    *this = {};
  }

  [[nodiscard]] size_t size() const { return size_; }

  template <typename Visit>
  void ForEach(Visit visit) const {
    for (size_t i = 0; slots_ != nullptr && i <= mask_; ++i) {
      if (slots_[i].key != 0) visit(slots_[i].value);
    }
  }

 private:
  struct Slot {
    Key key;
    Value value;
  };

  [[nodiscard]] size_t Home(Key key) const { return (key * 0x9e3779b97f4a7c15 >> 32) & mask_; }

  [[nodiscard]] Slot& SlotFor(Key key) const {
    size_t i = Home(key);
    while (slots_[i].key != key && slots_[i].key != 0) i = (i + 1) & mask_;
    return slots_[i];
  }

  [[gnu::noinline]] bool Grow() {
    const HandleMap old = *this;
    const size_t capacity = slots_ == nullptr ? 32 : 2 * (mask_ + 1);
    auto* slots = static_cast<Slot*>(std::calloc(capacity, sizeof(Slot)));
    if (slots == nullptr) return false;
    slots_ = slots;
    mask_ = capacity - 1;
    for (size_t i = 0; old.slots_ != nullptr && i <= old.mask_; ++i) {
      if (old.slots_[i].key != 0) SlotFor(old.slots_[i].key) = old.slots_[i];
    }
    std::free(old.slots_);
    return true;
  }

  Slot* slots_ = nullptr;
  size_t mask_ = 0;
  size_t size_ = 0;
};

}  // namespace flip::mpi
