#include <cstring>

#include "stream.cuh"

namespace polder::cuda {
namespace {

constexpr int kThreads = 256;

// A thread moves one word of the packed range that starts at byte `first`.
template <class Word>
__global__ void __launch_bounds__(kThreads)
    copy_words(Runs device, Word* staged, size_t first, int words, bool to_device) {
  const int word = blockIdx.x * kThreads + threadIdx.x;
  if (word >= words) return;
  const size_t at = first + word * sizeof(Word), run = at / device.bytes;
  Word* there = reinterpret_cast<Word*>(device.data + run * device.pitch + (at - run * device.bytes));
  if (to_device) {
    *there = staged[word];
  } else {
    staged[word] = *there;
  }
}

void copy_on_device(const Queue& queue, Runs device, char* staged, size_t first, size_t bytes, bool to_device) {
  const auto copy_as = [&](auto word) {
    using Word = decltype(word);
    if ((reinterpret_cast<uintptr_t>(device.data) | device.pitch | device.bytes) % sizeof(Word)) return false;
    const int words = int(bytes / sizeof(Word));
    queue.launch(copy_words<Word>, {ceil_div(words, kThreads)}, kThreads, device, reinterpret_cast<Word*>(staged),
                 first, words, to_device);
    return true;
  };
  if (!copy_as(uint4()) && !copy_as(uint32_t())) copy_as(uint8_t());
}

void copy_on_host(Runs host, char* staged, size_t first, size_t bytes, bool to_device) {
  if (host.pitch == host.bytes) host.pitch = host.bytes *= host.count;
  for (size_t run = first / host.bytes, skip = first % host.bytes; bytes > 0; run++, skip = 0) {
    char* here = host.data + run * host.pitch + skip;
    const size_t length = std::min(bytes, host.bytes - skip);
    std::memcpy(to_device ? staged : here, to_device ? here : staged, length);
    staged += length, bytes -= length;
  }
}

}  // namespace

Staging::Staging(const Queue& queue) : queue_(queue) {
  void* ring = nullptr;
  // With unified addressing, which every 64-bit platform has, kernels use the host's own pointer.
  check(cudaHostAlloc(&ring, kSlots * kSlotBytes, cudaHostAllocMapped));
  ring_.reset(ring);
  for (auto& done : slot_done_) {
    cudaEvent_t event;
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    done.reset(event);
  }
}

void Staging::mark_slot() { check(cudaEventRecord(slot_done_[slot_].get(), queue_.stream())); }

char* Staging::reserve(size_t bytes) {
  if (used_ + bytes > kSlotBytes) {
    mark_slot();
    slot_ = (slot_ + 1) % kSlots, used_ = 0;
    check(cudaEventSynchronize(slot_done_[slot_].get()));
  }
  char* room = static_cast<char*>(ring_.get()) + slot_ * kSlotBytes + used_;
  used_ += (bytes + 127) / 128 * 128;
  return room;
}

void Staging::to_device(Runs to, Runs from) {
  for (size_t first = 0, total = to.bytes * to.count; first < total; first += kSlotBytes) {
    const size_t bytes = std::min(kSlotBytes, total - first);
    char* staged = reserve(bytes);
    copy_on_host(from, staged, first, bytes, true);
    copy_on_device(queue_, to, staged, first, bytes, true);
  }
}

// The card fills one piece while the host empties the one before it.
void Staging::to_host(Runs to, Runs from) {
  struct Piece {
    char* staged = nullptr;
    size_t first = 0, bytes = 0;
    int slot = 0;
  } previous;
  const auto drain = [&] {
    if (!previous.staged) return;
    check(cudaEventSynchronize(slot_done_[previous.slot].get()));
    copy_on_host(to, previous.staged, previous.first, previous.bytes, false);
  };
  for (size_t first = 0, total = to.bytes * to.count; first < total; first += kSlotBytes) {
    const size_t bytes = std::min(kSlotBytes, total - first);
    char* staged = reserve(bytes);
    copy_on_device(queue_, from, staged, first, bytes, false);
    mark_slot();
    drain();
    previous = {staged, first, bytes, slot_};
  }
  drain();
}

void CudaStream::copy(Direction direction, void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t bytes,
                      size_t rows) {
  if (arena.dry()) return;
  const Runs target = {static_cast<char*>(to), to_pitch, bytes, rows};
  const Runs source = {static_cast<char*>(const_cast<void*>(from)), from_pitch, bytes, rows};
  if (direction == Direction::kToDevice) {
    staging_.to_device(target, source);
  } else {
    staging_.to_host(target, source);
  }
}

}  // namespace polder::cuda
