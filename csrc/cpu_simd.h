// Vectors of the target's width. Only this file names an instruction set.
#pragma once

#include "cpu_backend.h"

#define POLDER_UNROLL _Pragma("GCC unroll 16")
#define POLDER_INLINE inline __attribute__((always_inline))

namespace polder::POLDER_TARGET {

constexpr int kLanes = POLDER_VECTOR_BYTES / 4;

typedef float Vec __attribute__((vector_size(POLDER_VECTOR_BYTES)));
typedef int32_t Ints __attribute__((vector_size(POLDER_VECTOR_BYTES)));
typedef uint8_t Bytes __attribute__((vector_size(kLanes)));

// Unlike memcpy, a store through these cannot alias pointers and sizes, so the compiler keeps those in registers.
typedef Vec UnalignedVec __attribute__((aligned(4)));
typedef Ints UnalignedInts __attribute__((aligned(4)));

POLDER_INLINE Vec load(const float* from) { return *reinterpret_cast<const UnalignedVec*>(from); }
POLDER_INLINE Ints load(const int32_t* from) { return *reinterpret_cast<const UnalignedInts*>(from); }
POLDER_INLINE void store(float* to, Vec v) { *reinterpret_cast<UnalignedVec*>(to) = v; }
POLDER_INLINE void store(int32_t* to, Ints v) { *reinterpret_cast<UnalignedInts*>(to) = v; }
POLDER_INLINE void add_to(float* to, Vec v) { store(to, load(to) + v); }

template <class Narrow, class T>
POLDER_INLINE void store_narrowed(T* to, Ints v) {
  const Narrow narrow = __builtin_convertvector(v, Narrow);
  std::memcpy(to, &narrow, sizeof narrow);
}

POLDER_INLINE Vec splat(float x) { return x - Vec{}; }
POLDER_INLINE Ints splat(int32_t x) { return x - Ints{}; }

template <class V>
POLDER_INLINE V larger(V a, V b) {
  return a > b ? a : b;
}
template <class V>
POLDER_INLINE V smaller(V a, V b) {
  return a < b ? a : b;
}

// Adds 1 to the lanes of `count` in which a > b. With mask registers that is one masked add.
POLDER_INLINE Ints count_if(Ints a, Ints b, Ints count) {
  if constexpr (kLanes == 16) return a > b ? count + 1 : count;
  return count - (a > b);
}

POLDER_INLINE Vec leaky(Vec u, Vec slope) { return larger(u, u * slope); }

// What a lane multiplies: a pair of int16, the same in one instruction, or two pairs of bytes into two int16.
enum class Pairs { kShorts, kFusedShorts, kBytes };

// Each target supplies:
//   kPanelVectors  how many vectors wide a tile of six rows can be and stay in registers
//   fmadd          a * b + c
//   add_pairs      c + the dot products of the pairs in a and b; kFusedShorts needs has_fused_pairs()
//   lanes_at_most  a bit for each lane in which a <= b
//   sum_lanes      the sum of a vector's lanes
#if POLDER_VECTOR_BYTES == 64

constexpr char kName[] = "avx512";
constexpr int kPanelVectors = 4;
POLDER_INLINE Vec fmadd(Vec a, Vec b, Vec c) { return _mm512_fmadd_ps(a, b, c); }
inline bool has_fused_pairs() { return __builtin_cpu_supports("avx512vnni"); }
template <Pairs kPairs>
POLDER_INLINE Ints add_pairs(Ints a, Ints b, Ints c) {
  if (kPairs == Pairs::kShorts) return c + Ints(_mm512_madd_epi16(__m512i(a), __m512i(b)));
  // The intrinsic would need a whole target of its own, for this one instruction.
  asm("vpdpwssd %2, %1, %0" : "+v"(c) : "v"(a), "v"(b));
  return c;
}
POLDER_INLINE uint32_t lanes_at_most(Ints a, Ints b) { return _mm512_cmple_epi32_mask(__m512i(a), __m512i(b)); }
POLDER_INLINE float sum_lanes(Vec v) {
  const __m256 half = _mm512_maskz_extractf32x8_ps(0xFF, v, 0) + _mm512_maskz_extractf32x8_ps(0xFF, v, 1);
  __m128 quarter = _mm256_castps256_ps128(half) + _mm256_extractf128_ps(half, 1);
  quarter += _mm_movehl_ps(quarter, quarter);
  return quarter[0] + quarter[1];
}

#elif POLDER_VECTOR_BYTES == 32

constexpr char kName[] = "avx2";
constexpr int kPanelVectors = 2;
POLDER_INLINE Vec fmadd(Vec a, Vec b, Vec c) { return _mm256_fmadd_ps(a, b, c); }
inline bool has_fused_pairs() { return false; }
template <Pairs kPairs>
POLDER_INLINE Ints add_pairs(Ints a, Ints b, Ints c) {
  // From intrinsics, the compiler gathers a tile's products first, and spills or copies them.
  Ints products;
  if constexpr (kPairs == Pairs::kBytes) {  // those of a have no sign, and the sums wrap round
    asm("vpmaddubsw %3, %2, %1; vpaddw %1, %0, %0" : "+x"(c), "=&x"(products) : "x"(a), "x"(b));
  } else {
    asm("vpmaddwd %3, %2, %1; vpaddd %1, %0, %0" : "+x"(c), "=&x"(products) : "x"(a), "x"(b));
  }
  return c;
}
POLDER_INLINE uint32_t lanes_at_most(Ints a, Ints b) { return _mm256_movemask_ps(Vec(a > b)) ^ 0xFF; }
POLDER_INLINE float sum_lanes(Vec v) {
  __m128 half = _mm256_castps256_ps128(v) + _mm256_extractf128_ps(v, 1);
  half += _mm_movehl_ps(half, half);
  return half[0] + half[1];
}

// Bytes multiply twice as fast as int16 here. Fused int16 pairs, on other targets, are as fast already.
#define POLDER_BYTE_PAIRS
typedef int16_t Shorts __attribute__((vector_size(32)));
POLDER_INLINE Shorts load(const int16_t* from) { return Shorts(_mm256_loadu_si256((const __m256i*)from)); }
POLDER_INLINE void store(int16_t* to, Shorts v) { _mm256_storeu_si256((__m256i*)to, __m256i(v)); }
POLDER_INLINE Shorts splat(int16_t x) { return x - Shorts{}; }
POLDER_INLINE Shorts wrapping_sum(Shorts a, Shorts b) { return Shorts(_mm256_add_epi16(__m256i(a), __m256i(b))); }
// a * b / 65536, rounded down.
POLDER_INLINE Shorts high_product(Shorts a, Shorts b) { return Shorts(_mm256_mulhi_epi16(__m256i(a), __m256i(b))); }
POLDER_INLINE bool any_lane(Shorts mask) { return _mm256_movemask_epi8(__m256i(mask)); }
// A bit for each lane of two comparisons.
POLDER_INLINE uint32_t true_lanes(Shorts low, Shorts high) {
  return _mm256_movemask_epi8(_mm256_permute4x64_epi64(_mm256_packs_epi16(__m256i(low), __m256i(high)), 0xD8));
}

#elif defined(__aarch64__)

constexpr char kName[] = "neon";
constexpr int kPanelVectors = 4;
POLDER_INLINE Vec fmadd(Vec a, Vec b, Vec c) { return vfmaq_f32(c, a, b); }
inline bool has_fused_pairs() { return false; }
template <Pairs>
POLDER_INLINE Ints add_pairs(Ints a, Ints b, Ints c) {
  const int16x8_t x = int16x8_t(a), y = int16x8_t(b);
  return c + vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y));
}
POLDER_INLINE uint32_t lanes_at_most(Ints a, Ints b) { return vaddvq_s32((a <= b) & Ints{1, 2, 4, 8}); }
POLDER_INLINE float sum_lanes(Vec v) { return vaddvq_f32(v); }

#elif defined(__x86_64__)

constexpr char kName[] = "baseline";
constexpr int kPanelVectors = 2;
POLDER_INLINE Vec fmadd(Vec a, Vec b, Vec c) { return a * b + c; }
inline bool has_fused_pairs() { return false; }
template <Pairs>
POLDER_INLINE Ints add_pairs(Ints a, Ints b, Ints c) {
  return c + Ints(_mm_madd_epi16(__m128i(a), __m128i(b)));
}
POLDER_INLINE uint32_t lanes_at_most(Ints a, Ints b) { return _mm_movemask_ps(Vec(a > b)) ^ 0xF; }
POLDER_INLINE float sum_lanes(Vec v) { return (v[0] + v[2]) + (v[1] + v[3]); }

#else
#error "Polder runs on x86-64 and arm64"
#endif

// Writes the lanes that `mask` picks, side by side, and returns their number. It may write a whole vector.
POLDER_INLINE int store_picked(int32_t* to, Ints v, uint32_t mask) {
#if POLDER_VECTOR_BYTES == 64
  store(to, Ints(_mm512_maskz_compress_epi32(__mmask16(mask), __m512i(v))));
  return __builtin_popcount(mask);
#elif POLDER_VECTOR_BYTES == 32
  const __m256i order = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(int64_t(kPickedLanes[mask])));
  store(to, Ints(_mm256_permutevar8x32_epi32(__m256i(v), order)));
  return __builtin_popcount(mask);
#else
  int count = 0;
  POLDER_UNROLL for (int lane = 0; lane < kLanes; ++lane) to[count] = v[lane], count += mask >> lane & 1;
  return count;
#endif
}

POLDER_INLINE Ints lane_numbers() {
  static constexpr int32_t kNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load(kNumbers);
}

}  // namespace polder::POLDER_TARGET
