// A stream with its memory, and the chores that all work on it shares: buffers, copies and timing.
#pragma once

#include <chrono>
#include <cstring>
#include <vector>

#include "backend.h"
#include "polder.h"

namespace polder {

constexpr int padded(int columns) { return (columns + kColumnStep - 1) / kColumnStep * kColumnStep; }

class DeviceMemory {
 public:
  explicit DeviceMemory(Backend& backend) : backend_(backend) {}
  ~DeviceMemory() { resize(0); }
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;

  // Frees first, so that the old and the new never need room together.
  void resize(size_t bytes) {
    if (data_) backend_.release(data_);
    data_ = nullptr, bytes_ = 0;
    if (bytes) data_ = backend_.allocate(bytes), bytes_ = bytes;
  }
  void* data() const { return data_; }
  size_t bytes() const { return bytes_; }

 private:
  Backend& backend_;
  void* data_ = nullptr;
  size_t bytes_ = 0;
};

class Session {
 public:
  Session(Backend& backend, int threads)
      : memory(backend), slab_rows(backend.info().slab_rows), stream_(backend.open_stream(threads)) {
    stream_->cancel = &cancelled;
  }

  DeviceMemory memory;
  const int slab_rows;
  int32_t cancelled = 0;
  bool profiling = false;
  polder_profile profile = {};

  Stream& stream() { return *stream_; }
  Arena& arena() { return stream_->arena; }
  bool dry() const { return stream_->arena.dry(); }

  // Does `work` over an empty arena, and returns the bytes that it took.
  template <class Work>
  size_t perform(bool dry_run, Work work) {
    arena() = dry_run ? Arena() : Arena(memory.data(), memory.bytes());
    lap_start_ = Clock::now();
    work();
    if (!dry_run) stream_->wait();
    return arena().peak();
  }

  // Ends a kernel: books the time since the last one to its name, and is the place where work stops when cancelled.
  void lap(const char* kernel) {
    if (dry()) return;
    if (stream_->cancelled()) throw Cancelled();
    if (!profiling) return;
    stream_->wait();
    int slot = 0;
    while (slot < profile.count && std::strcmp(profile.names[slot], kernel) != 0) ++slot;
    if (slot == profile.count) profile.names[profile.count++] = kernel;
    const auto now = Clock::now();
    profile.seconds[slot] += std::chrono::duration<double>(now - lap_start_).count();
    lap_start_ = now;
  }

  Matrix matrix(int rows, int cols) { return {arena().take<float>(size_t(rows) * cols), rows, cols, cols}; }
  Graph graph(int rows, int k) { return {arena().take<int32_t>(size_t(rows) * k), rows, k}; }

  ReverseGraph reverse(Graph graph, int targets) {
    const ReverseGraph out = {arena().take<int32_t>(targets + 1), this->graph(graph.rows, graph.k).index};
    stream_->reverse_graph(out, graph, targets);
    lap("reverse_graph");
    return out;
  }

  template <class T>
  void upload(T* to, const T* host, size_t count) {
    const size_t bytes = count * sizeof(T);
    if (!dry()) stream_->copy(Direction::kToDevice, to, bytes, host, bytes, bytes, 1);
  }

  template <class T>
  T* uploaded(const T* host, size_t count) {
    T* to = arena().take<T>(count);
    upload(to, host, count);
    return to;
  }

  template <class T>
  void download(T* host, const T* from, size_t count) {
    const size_t bytes = count * sizeof(T);
    if (!dry()) stream_->copy(Direction::kToHost, host, bytes, from, bytes, bytes, 1);
  }

  // The host's rows are `cols` wide; the columns of `to` after those become 0.
  void upload_rows(Matrix to, const float* host, int cols) {
    if (dry()) return;
    if (cols < to.cols) stream_->zero(to);
    const size_t bytes = cols * sizeof(float);
    stream_->copy(Direction::kToDevice, to.data, to.stride * sizeof(float), host, bytes, bytes, to.rows);
  }

  void download_rows(float* host, Matrix from, int cols) {
    if (dry()) return;
    const size_t bytes = cols * sizeof(float);
    stream_->copy(Direction::kToHost, host, bytes, from.data, from.stride * sizeof(float), bytes, from.rows);
  }

 private:
  using Clock = std::chrono::steady_clock;
  std::unique_ptr<Stream> stream_;  // after `memory`, so that queued work ends before its memory is freed
  Clock::time_point lap_start_;
};

// Blocks, with the host's offsets that they point to.
class BlockList {
 public:
  BlockList(Session& session, const int32_t* sizes, int count) : offsets_(count + 1) {
    for (int b = 0; b < count; ++b) offsets_[b + 1] = offsets_[b] + sizes[b];
    on_device_ = session.uploaded(offsets_.data(), offsets_.size());
  }
  operator Blocks() const { return {count(), offsets_.data(), on_device_}; }
  int count() const { return int(offsets_.size()) - 1; }
  int rows() const { return offsets_.back(); }

  std::vector<int32_t> block_of_each_row() const {
    std::vector<int32_t> blocks(rows());
    for (int b = 0; b < count(); ++b) std::fill(&blocks[offsets_[b]], blocks.data() + offsets_[b + 1], b);
    return blocks;
  }

 private:
  std::vector<int32_t> offsets_;
  const int32_t* on_device_;
};

}  // namespace polder
