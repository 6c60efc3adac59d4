// Regions and phases that end with their scope, for C++11 and later:
//
//   flip::Region region("assemble");
#ifndef FLIP_REGION_H_
#define FLIP_REGION_H_

#include <cstddef>
#include <utility>

#include "flip.h"

namespace flip {

template <bool kIsPhase>
class BasicRegion {
 public:
  // The text must stay as it is until the region ends, as a literal does.
  FLIP_INLINE_ explicit BasicRegion(const char* name)
      : text_(name), size_(name ? __builtin_strlen(name) : 0), copy_(nullptr) {
    Begin();
  }

  // For a std::string or std::string_view. It may be a temporary.
  template <typename Text, typename = decltype(std::declval<const Text&>().data())>
  FLIP_INLINE_ explicit BasicRegion(const Text& name) : text_(nullptr), size_(0), copy_(nullptr) {
    if (!flip_connection_) return;
    size_ = name.size();
    text_ = copy_ = new char[size_];
    if (size_ > 0) __builtin_memcpy(copy_, name.data(), size_);
    Begin();
  }

  BasicRegion(const BasicRegion&) = delete;
  BasicRegion& operator=(const BasicRegion&) = delete;

  FLIP_INLINE_ ~BasicRegion() {
    FLIP_CALL_(end(text_, size_));
    delete[] copy_;
  }

 private:
  FLIP_INLINE_ void Begin() {
    if (kIsPhase) {
      FLIP_CALL_(begin_phase(text_, size_));
    } else {
      FLIP_CALL_(begin_region(text_, size_));
    }
  }

  const char* text_;
  std::size_t size_;
  char* copy_;
};

using Region = BasicRegion<false>;
// One iteration of a phase.
using Phase = BasicRegion<true>;

}  // namespace flip

#endif  // FLIP_REGION_H_
