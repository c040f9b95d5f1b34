// A stack allocator over one piece of a back end's memory, and the failures that callers tell apart.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <stdexcept>

namespace polder {

struct OutOfMemory : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Cancelled : std::runtime_error {
  Cancelled() : std::runtime_error("cancelled") {}
};

// A dry arena hands out addresses that nothing may touch. Running the real code over one measures its peak,
// so there is no second formula to keep true.
class Arena {
 public:
  static constexpr size_t kAlignment = 256;

  Arena() = default;
  Arena(void* memory, size_t bytes) : base_(reinterpret_cast<uintptr_t>(memory)), capacity_(bytes), dry_(false) {}

  bool dry() const { return dry_; }
  size_t peak() const { return peak_; }

  // The contents are undefined.
  template <class T>
  T* take(size_t count) {
    const size_t start = used_, bytes = (count * sizeof(T) + kAlignment - 1) / kAlignment * kAlignment;
    if (bytes > capacity_ - start) throw std::logic_error("an operation took more memory than its dry run");
    used_ += bytes;
    peak_ = std::max(peak_, used_);
    return reinterpret_cast<T*>(base_ + start);
  }

  // Gives back, when it ends, all that was taken since it began.
  class Scope {
   public:
    explicit Scope(Arena& arena) : arena_(arena), mark_(arena.used_) {}
    ~Scope() { arena_.used_ = mark_; }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    Arena& arena_;
    size_t mark_;
  };

 private:
  uintptr_t base_ = kAlignment;  // not 0, since a null pointer means "absent"
  size_t capacity_ = SIZE_MAX / 2, used_ = 0, peak_ = 0;
  bool dry_ = true;
};

}  // namespace polder
