#include "suite_rig.h"

#include <cstring>

namespace polder::suite {
namespace {

constexpr size_t kGuardBytes = Arena::kAlignment;
constexpr char kGuard = '\xFF';  // NaN as a float, so that a guard which is read shows too
// A maximum ignores NaN but not a huge number; as indices, one is negative and the other far too large.
constexpr char kPoisons[2] = {'\xFF', '\x7F'};

std::vector<float> to_floats(const Table& table) {
  std::vector<float> floats(table.cells.size());
  for (size_t i = 0; i < floats.size(); i++) floats[i] = float(table.cells[i].value);
  return floats;
}

}  // namespace

Rig::~Rig() {
  for (Buffer& buffer : buffers_) device_.backend.release(buffer.memory);
}

void* Rig::add(const void* rows_data, Use use, size_t rows, size_t row_bytes, size_t gap_bytes, size_t skew_bytes) {
  const size_t start = kGuardBytes + skew_bytes, pitch = row_bytes + gap_bytes;
  std::string image(start + rows * pitch + kGuardBytes, kGuard);
  for (size_t r = 0; rows_data && r < rows; r++) {
    std::memcpy(&image[start + r * pitch], static_cast<const char*>(rows_data) + r * row_bytes, row_bytes);
  }
  char* memory = static_cast<char*>(device_.backend.allocate(image.size()));
  buffers_.push_back({memory, use, start, rows, row_bytes, pitch, std::move(image), ""});
  return memory + start;
}

Matrix Rig::matrix(const Table& table, Use use, int gap, int skew) {
  void* data = add(to_floats(table).data(), use, table.rows, table.cols * sizeof(float), gap * sizeof(float),
                   skew * sizeof(float));
  return {static_cast<float*>(data), table.rows, table.cols, table.cols + gap};
}

Matrix Rig::output(int rows, int cols, int gap, int skew) { return matrix(Table(rows, cols), Use::kOut, gap, skew); }

const float* Rig::floats(const Table& table) { return matrix(table, Use::kIn, 0).data; }

int32_t* Rig::ints(const Ints& values) {
  return static_cast<int32_t*>(add(values.data(), Use::kIn, 1, values.size() * sizeof(int32_t), 0, 0));
}

const uint8_t* Rig::bytes(const Ints& values) {
  const std::string narrow(values.begin(), values.end());
  return static_cast<uint8_t*>(add(narrow.data(), Use::kIn, 1, narrow.size(), 0, 0));
}

Blocks Rig::blocks(const Ints& offsets) { return {int(offsets.size()) - 1, offsets.data(), ints(offsets)}; }

void Rig::load(Stream& stream, Buffer& buffer, char poison) {
  for (size_t r = 0; buffer.use == Use::kOut && r < buffer.rows; r++) {
    std::memset(&buffer.initial[buffer.start + r * buffer.pitch], poison, buffer.row_bytes);
  }
  const size_t size = buffer.initial.size();
  stream.copy(Direction::kToDevice, buffer.memory, size, buffer.initial.data(), size, size, 1);
}

std::string Rig::unload(Stream& stream, const Buffer& buffer) {
  const size_t size = buffer.initial.size();
  std::string image(size, 0), allowed = buffer.initial;
  stream.copy(Direction::kToHost, image.data(), size, buffer.memory, size, size, 1);
  for (size_t r = 0; buffer.use != Use::kIn && r < buffer.rows; r++) {
    const size_t at = buffer.start + r * buffer.pitch;
    std::memcpy(&allowed[at], &image[at], buffer.row_bytes);
  }
  if (image != allowed) fail(buffer.use == Use::kIn ? "an input changed" : "wrote outside an output or scratch");
  return image;
}

void Rig::run(const std::function<void(Stream&)>& operation) {
  for (int pass = 0; pass < 2; pass++) {
    Stream& stream = *device_.streams[pass];
    stream.arena = Arena(nullptr, 0);  // a dry one would skip the copies
    for (Buffer& buffer : buffers_) load(stream, buffer, kPoisons[pass]);
    stream.arena = Arena();
    operation(stream);

    Rig scratch(device_);
    char* base = scratch.output<char>(stream.arena.peak());
    stream.arena = Arena(base, stream.arena.peak());
    load(stream, scratch.buffers_[0], kPoisons[pass]);
    operation(stream);
    stream.wait();
    if (stream.arena.take<char>(0) != base) fail("did not give its scratch back");
    unload(stream, scratch.buffers_[0]);

    for (Buffer& buffer : buffers_) {
      std::string image = unload(stream, buffer);
      if (pass == 1 && image != buffer.result) fail("two runs differ, or an output was left unwritten");
      buffer.result = std::move(image);
    }
  }
}

const void* Rig::result_at(const void* address) const {
  for (const Buffer& buffer : buffers_) {
    if (address == buffer.memory + buffer.start) return &buffer.result[buffer.start];
  }
  fail("the case reads a buffer that is not the rig's");
}

Table Rig::read(Matrix matrix) const {
  const auto* data = static_cast<const float*>(result_at(matrix.data));
  Table table(matrix.rows, matrix.cols);
  for (int r = 0; r < table.rows; r++) {
    for (int c = 0; c < table.cols; c++) table(r, c) = data[size_t(r) * matrix.stride + c];
  }
  return table;
}

Table Rig::read(const double* address, int count) const {
  const auto* data = static_cast<const double*>(result_at(address));
  Table table(1, count);
  for (int c = 0; c < count; c++) table(0, c) = data[c];
  return table;
}

Ints Rig::read(const int32_t* address, size_t count) const {
  const auto* data = static_cast<const int32_t*>(result_at(address));
  return Ints(data, data + count);
}

Ints Rig::read(const uint8_t* address, size_t count) const {
  const auto* data = static_cast<const uint8_t*>(result_at(address));
  return Ints(data, data + count);
}

}  // namespace polder::suite
