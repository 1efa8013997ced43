// The cosine transform of Loeffler, Ligtenberg and Moschytz, with libjpeg's 13-bit factors and roundings.
// A block is eight vectors, and each pass transforms down the lanes' columns.

using Ints = int32_t __attribute__((vector_size(32)));
using Reals = float __attribute__((vector_size(32)));
using Block = Ints[8];

constexpr int kFactorBits = 13;
constexpr int kGuardBits = 2;  // carried from a first pass to the second

inline void transpose_block(Block& block) {
  Floats rows[8];
  for (int r = 0; r < 8; ++r) std::memcpy(&rows[r], &block[r], sizeof(Ints));
  transpose(rows);
  for (int r = 0; r < 8; ++r) std::memcpy(&block[r], &rows[r], sizeof(Ints));
}

// Vector c of a block is column c of the pixels, less 128.
#if defined(STOKER_TARGET_AVX2)
// Transposes 4 x 4 bytes in each half.
inline __m256i transpose_bytes(__m256i bytes) {
  const __m128i order = _mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
  return _mm256_shuffle_epi8(bytes, _mm256_broadcastsi128_si256(order));
}

inline void load_columns(Block& block, const uint8_t* pixels, int64_t pitch) {
  __m128i row[8];
  for (int r = 0; r < 8; ++r) row[r] = _mm_loadu_si64(pixels + r * pitch);
  // Lane r of `left` is the first four bytes of row r, and of `right` the last four.
  const __m256i a = _mm256_setr_m128i(_mm_unpacklo_epi32(row[0], row[1]), _mm_unpacklo_epi32(row[4], row[5]));
  const __m256i b = _mm256_setr_m128i(_mm_unpacklo_epi32(row[2], row[3]), _mm_unpacklo_epi32(row[6], row[7]));
  const Ints left = Ints(_mm256_unpacklo_epi64(a, b)), right = Ints(_mm256_unpackhi_epi64(a, b));
  for (int c = 0; c < 8; ++c) block[c] = ((c < 4 ? left : right) >> (c % 4 * 8) & 255) - 128;
}

inline void store_columns(uint8_t* pixels, int64_t pitch, Block& block) {
  __m256i sides[2];
  for (int s = 0; s < 2; ++s) {
    const __m256i first = _mm256_packs_epi32(__m256i(block[4 * s]), __m256i(block[4 * s + 1]));
    const __m256i second = _mm256_packs_epi32(__m256i(block[4 * s + 2]), __m256i(block[4 * s + 3]));
    sides[s] = transpose_bytes(_mm256_xor_si256(_mm256_packs_epi16(first, second), _mm256_set1_epi8(-128)));
  }
  // Rows 0 1 4 5, and then 2 3 6 7.
  const __m256i joined[2] = {_mm256_unpacklo_epi32(sides[0], sides[1]), _mm256_unpackhi_epi32(sides[0], sides[1])};
  for (int r = 0; r < 8; ++r) {
    const long long bytes = joined[r / 2 % 2][r / 4 * 2 + r % 2];
    std::memcpy(pixels + r * pitch, &bytes, 8);
  }
}
#else
inline void load_columns(Block& block, const uint8_t* pixels, int64_t pitch) {
  for (int r = 0; r < 8; ++r)
    for (int c = 0; c < 8; ++c) block[r][c] = pixels[r * pitch + c] - 128;
  transpose_block(block);
}

inline void store_columns(uint8_t* pixels, int64_t pitch, Block& block) {
  transpose_block(block);
  for (int r = 0; r < 8; ++r) {
    const Reals values = __builtin_convertvector(block[r] + 128, Reals);
    Floats stored;
    std::memcpy(&stored, &values, sizeof stored);
    store(pixels + r * pitch, stored);
  }
}
#endif

// Both rotations are their own transposes, so they serve both directions.
inline void rotate_even(Ints& second, Ints& sixth) {
  const Ints shared = (second + sixth) * 4433;
  second = shared + second * 6270;
  sixth = shared - sixth * 15137;
}

inline void rotate_odd(Ints& first, Ints& third, Ints& fifth, Ints& seventh) {
  const Ints outer = (seventh + first) * -7373, inner = (fifth + third) * -20995;
  const Ints shared = (seventh + third + fifth + first) * 9633;
  const Ints late = shared - (seventh + third) * 16069, early = shared - (fifth + first) * 3196;
  first = first * 12299 + outer + early;
  third = third * 25172 + inner + late;
  fifth = fifth * 16819 + inner + early;
  seventh = seventh * 2446 + outer + late;
}

template <int kShift>
inline void round_off(Block& block) {
  for (Ints& row : block) row = (row + (1 << (kShift - 1))) >> kShift;
}

[[gnu::always_inline]] inline void forward_pass(Block& block) {
  Ints sums[4], differences[4];
  for (int k = 0; k < 4; ++k) sums[k] = block[k] + block[7 - k], differences[k] = block[k] - block[7 - k];
  block[0] = (sums[0] + sums[3] + (sums[1] + sums[2])) * (1 << kFactorBits);
  block[4] = (sums[0] + sums[3] - (sums[1] + sums[2])) * (1 << kFactorBits);
  block[2] = sums[0] - sums[3];
  block[6] = sums[1] - sums[2];
  rotate_even(block[2], block[6]);
  for (int k = 0; k < 4; ++k) block[2 * k + 1] = differences[k];
  rotate_odd(block[1], block[3], block[5], block[7]);
}

[[gnu::always_inline]] inline void inverse_pass(Block& block) {
  rotate_even(block[2], block[6]);
  rotate_odd(block[1], block[3], block[5], block[7]);
  const Ints sum = (block[0] + block[4]) * (1 << kFactorBits), difference = (block[0] - block[4]) * (1 << kFactorBits);
  const Ints even[4] = {sum + block[2], difference + block[6], difference - block[6], sum - block[2]};
  const Ints odd[4] = {block[1], block[3], block[5], block[7]};
  for (int k = 0; k < 4; ++k) block[k] = even[k] + odd[k], block[7 - k] = even[k] - odd[k];
}

void requantize(uint8_t* rows, int64_t pitch, const uint8_t* steps, int64_t width) {
  // The forward transform leaves a factor of 8. The nudge sends exact halves away from zero, and moves nothing else.
  Block step;
  Reals reciprocal[8];
  for (int k = 0; k < 64; ++k) step[k / 8][k % 8] = steps[k];
  for (int r = 0; r < 8; ++r) reciprocal[r] = (1 + 0x1p-18f) / __builtin_convertvector(step[r] * 8, Reals);
  constexpr float kRounder = 0x1.8p23f;  // adding it leaves no fraction

  for (uint8_t* at = rows; at < rows + width; at += 8) {
    Block block;
    load_columns(block, at, pitch);
    forward_pass(block);
    round_off<kFactorBits - kGuardBits>(block);
    transpose_block(block);
    forward_pass(block);
    round_off<kFactorBits + kGuardBits>(block);
    for (int r = 0; r < 8; ++r) {
      const Reals level = __builtin_convertvector(block[r], Reals) * reciprocal[r] + kRounder - kRounder;
      block[r] = __builtin_convertvector(level, Ints) * step[r];
    }
    inverse_pass(block);
    round_off<kFactorBits - kGuardBits>(block);
    transpose_block(block);
    inverse_pass(block);
    round_off<kFactorBits + kGuardBits + 3>(block);
    store_columns(at, pitch, block);
  }
}
