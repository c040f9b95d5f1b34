// The warp-wide instructions, lane for lane as the PTX manual lays them out. Sanitizers must not instrument
// this file, since one fiber here reads the registers of the others.
#include <cmath>

#include "cuda_runtime.h"
#include "ptx.h"

namespace polder::simt {
namespace {

float from_half(uint32_t half) {
  const uint32_t sign = (half & 0x8000) << 16, rest = (half & 0x7FFF) << 13;
  if (rest >= 0x7C00 << 13) return __uint_as_float(sign | 0x7F800000 | rest);
  if (rest < 0x400 << 13) return __uint_as_float(sign | __float_as_uint(float(half & 0x3FF) * 0x1p-24f));
  return __uint_as_float(sign | (rest + (112u << 23)));
}

uint32_t to_half(float x) {
  const uint32_t sign = __float_as_uint(x) >> 16 & 0x8000;
  const float size = std::fabs(x);
  if (std::isnan(x)) return 0x7FFF;
  if (size >= 65520) return sign | 0x7C00;
  const int exponent = size < 0x1p-14f ? -14 : std::ilogb(size);
  return sign | (((exponent + 14) << 10) + uint32_t(std::nearbyint(std::ldexp(size, 10 - exponent))));
}

// Tensor cores multiply exactly and round their sums towards zero.
uint32_t truncated(double sum) {
  uint64_t bits;
  std::memcpy(&bits, &sum, sizeof bits);
  bits &= ~uint64_t(0) << 29;
  std::memcpy(&sum, &bits, sizeof bits);
  return __float_as_uint(float(sum));
}

// `in` is the four words of A, the two of B and the four sums. A word holds kPacked neighbours in depth.
template <int kPacked>
void multiply(Operands* const lanes[32]) {
  const auto factor = [](uint32_t word, int part) {
    return kPacked == 1 ? __uint_as_float(word & 0xFFFFE000) : from_half(word >> 16 * part);
  };
  double a[16][8 * kPacked], b[8 * kPacked][8], sums[16][8];
  for (int lane = 0; lane < 32; lane++) {
    const int g = lane / 4, t = lane % 4;
    const uint32_t* in = lanes[lane]->in;
    for (int part = 0; part < kPacked; part++) {
      for (int w = 0; w < 4; w++) a[g + w % 2 * 8][(t + w / 2 * 4) * kPacked + part] = factor(in[w], part);
      for (int w = 0; w < 2; w++) b[(t + w * 4) * kPacked + part][g] = factor(in[4 + w], part);
    }
    for (int w = 0; w < 4; w++) sums[g + w / 2 * 8][2 * t + w % 2] = __uint_as_float(in[6 + w]);
  }
  for (int depth = 0; depth < 8 * kPacked; depth++) {
    for (int row = 0; row < 16; row++) {
      for (int col = 0; col < 8; col++) sums[row][col] += a[row][depth] * b[depth][col];
    }
  }
  for (int lane = 0; lane < 32; lane++) {
    for (int w = 0; w < 4; w++) lanes[lane]->out[w] = truncated(sums[lane / 4 + w / 2 * 8][lane % 4 * 2 + w % 2]);
  }
}

void meet_to_multiply(Instruction instruction, float (&sum)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]) {
  Operands operands = {{a[0], a[1], a[2], a[3], b[0], b[1]}, {}};
  for (int w = 0; w < 4; w++) operands.in[6 + w] = __float_as_uint(sum[w]);
  meet_warp(instruction, operands);
  for (int w = 0; w < 4; w++) sum[w] = __uint_as_float(operands.out[w]);
}

}  // namespace

uint32_t shuffle(uint32_t value, int source_lane) {
  Operands operands = {{value, uint32_t(source_lane) % 32}, {}};
  meet_warp(
      [](Operands* const lanes[32]) {
        for (int lane = 0; lane < 32; lane++) lanes[lane]->out[0] = lanes[lanes[lane]->in[1]]->in[0];
      },
      operands);
  return operands.out[0];
}

uint32_t ballot(bool vote) {
  Operands operands = {{vote}, {}};
  meet_warp(
      [](Operands* const lanes[32]) {
        uint32_t votes = 0;
        for (int lane = 0; lane < 32; lane++) votes |= lanes[lane]->in[0] << lane;
        for (int lane = 0; lane < 32; lane++) lanes[lane]->out[0] = votes;
      },
      operands);
  return operands.out[0];
}

}  // namespace polder::simt

namespace polder::cuda {

void mma_tf32(float (&sum)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]) {
  simt::meet_to_multiply(simt::multiply<1>, sum, a, b);
}

void mma_half(float (&sum)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]) {
  simt::meet_to_multiply(simt::multiply<2>, sum, a, b);
}

uint32_t round_to_halves(float& low, float& high) {
  const uint32_t word = simt::to_half(low) | simt::to_half(high) << 16;
  low = simt::from_half(word), high = simt::from_half(word >> 16);
  return word;
}

}  // namespace polder::cuda
