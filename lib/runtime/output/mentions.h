// The functions that a process's records refer to, which are all that need a name in its file.
#pragma once

#include "format/writer.h"
#include "runtime/control/orders.h"
#include "runtime/modules/registry.h"
#include "runtime/record/table.h"

namespace flip::runtime {

// Like Snapshot, it uses no lock, heap or libc.
class Mentions {
 public:
  // Returns `function`.
  FunctionKey Add(FunctionKey function);

  // Writes the symbols and tiers of all that have been added.
  void Describe(const Orders& orders, format::Writer& writer) const;

  [[nodiscard]] bool Contains(FunctionKey function) const;
  [[nodiscard]] uint32_t size() const { return table_.size(); }
  FunctionKey operator[](uint32_t index) const { return table_[index].function; }

 private:
  struct Mention {
    uint64_t hash;
    Mention* next;
    FunctionKey function;
  };

  Table<Mention> table_;
};

// Writes every function that has been patched, whether or not it has run, with the highest tier that it can
// have.
void DescribePatchedFunctions(format::Writer& writer);

}  // namespace flip::runtime
