// clang-format off
#include "kernels/rank.h"
#include "kernels/isa_begin.h"
// clang-format on

#if defined(STOKER_TARGET_AVX2)
constexpr int kBytes = kRankVectorBytes;
#else
constexpr int kBytes = 16;
#endif

template <class T>
struct VectorOf {
  typedef T type __attribute__((vector_size(kBytes)));
};
template <class T>
using Vector = typename VectorOf<T>::type;
template <class T>
constexpr int64_t kLanes = kBytes / sizeof(T);

template <class T>
inline Vector<T> read(const T* source) {
  Vector<T> values;
  std::memcpy(&values, source, kBytes);
  return values;
}

// Writes no more than `room` elements.
template <class T>
inline void write(T* target, Vector<T> values, int64_t room) {
  if (room >= kLanes<T>) [[likely]] {
    std::memcpy(target, &values, kBytes);
  } else {
    const Vector<T> copy = values;
    std::memcpy(target, &copy, room * sizeof(T));
  }
}

// Where the block of `size` elements that is due at `next` starts. The last one overlaps the one before it.
inline int64_t block_start(int64_t next, int64_t size, int64_t count) {
  return std::min(next, std::max<int64_t>(count - size, 0));
}

template <class V>
inline V lesser(V a, V b) {
  return a < b ? a : b;
}
template <class V>
inline V greater(V a, V b) {
  return a > b ? a : b;
}

template <class T, bool kGreatest, int kVectors>
inline void extreme_by(T* output, const T* const* runs, int64_t taps, int64_t count) {
  constexpr int64_t n = kLanes<T>;
  for (int64_t next = 0; next < count; next += kVectors * n) {
    const int64_t at = block_start(next, kVectors * n, count);
    Vector<T> best[kVectors];
    for (int v = 0; v < kVectors; ++v) best[v] = read(runs[0] + at + v * n);
    for (int64_t k = 1; k < taps; ++k)
      for (int v = 0; v < kVectors; ++v) {
        const Vector<T> values = read(runs[k] + at + v * n);
        best[v] = kGreatest ? greater(best[v], values) : lesser(best[v], values);
      }
    for (int v = 0; v < kVectors; ++v) write(output + at + v * n, best[v], kVectors > 1 ? n : count);
  }
}

template <class T, bool kGreatest>
void extreme(T* output, const T* const* runs, int64_t taps, int64_t count) {
  if (count >= 4 * kLanes<T>) return extreme_by<T, kGreatest, 4>(output, runs, taps, count);
  extreme_by<T, kGreatest, 1>(output, runs, taps, count);
}

// Maps unsigned keys to values of T, and preserves their order.
template <class T, class Key>
inline Vector<T> value_of(Vector<Key> key) {
  constexpr Key top = Key(1) << (8 * sizeof(T) - 1);
  if constexpr (std::is_floating_point_v<T>) {
    key = greater(key, Vector<Key>{} + 0x7fffff);  // the keys below minus infinity are not numbers
    return Vector<T>(key >= top ? key ^ top : ~key);
  }
  return Vector<T>(std::is_signed_v<T> ? key ^ top : key);
}

// Finds the median a bit at a time: it is the greatest value that at most half of the elements are below.
template <class T>
void median_by_bits(T* output, const T* const* runs, int64_t taps, int64_t count) {
  using Key = std::conditional_t<sizeof(T) == 1, uint8_t, std::conditional_t<sizeof(T) == 2, uint16_t, uint32_t>>;
  const auto half = Key(taps / 2);
  for (int64_t next = 0; next < count; next += kLanes<T>) {
    const int64_t at = block_start(next, kLanes<T>, count);
    Vector<Key> found{};
    for (Key bit = Key(1) << (8 * sizeof(T) - 1); bit; bit >>= 1) {
      const Vector<T> trial = value_of<T, Key>(found | bit);
      Vector<Key> not_below{};
#pragma GCC unroll 4
      for (int64_t k = 0; k < taps; ++k) not_below -= Vector<Key>(read(runs[k] + at) >= trial);
      found |= Vector<Key>(not_below > half) & bit;
    }
    write(output + at, value_of<T, Key>(found), count);
  }
}

// Batcher's merge exchange: the pairs of indices to compare and swap, in order.
template <int kSize>
struct Network {
  int low[kSize * kSize] = {}, high[kSize * kSize] = {}, length = 0;

  constexpr Network() {
    for (int p = 1; p < kSize; p *= 2)
      for (int k = p; k >= 1; k /= 2)
        for (int j = k % p; j + k < kSize; j += 2 * k)
          for (int i = j; i < j + k && i + k < kSize; ++i)
            if (i / (2 * p) == (i + k) / (2 * p)) low[length] = i, high[length++] = i + k;
  }
};

// Once this is inlined, the compiler drops the comparisons that no result in use depends on.
template <int kSize, class V>
[[gnu::always_inline]] inline void sort(V (&values)[kSize]) {
  static constexpr Network<kSize> network;
#pragma GCC unroll 64
  for (int k = 0; k < network.length; ++k) {
    const V a = values[network.low[k]], b = values[network.high[k]];
    values[network.low[k]] = lesser(a, b);
    values[network.high[k]] = greater(a, b);
  }
}

// In a square whose rows and columns are both sorted, most positions have too many elements on one side to be the
// median.
constexpr bool may_be_median(int side, int row, int column) {
  return std::max((row + 1) * (column + 1), (side - row) * (side - column)) <= side * side / 2 + 1;
}

// Each `square[c]` is a sorted column.
template <int kSide, class V>
[[gnu::always_inline]] inline V median_of_columns(const V (&square)[kSide][kSide]) {
  constexpr int kCandidates = kSide == 3 ? 3 : 13;
  V candidates[kCandidates];
  int found = 0;
#pragma GCC unroll 5
  for (int r = 0; r < kSide; ++r) {
    V row[kSide];
    for (int c = 0; c < kSide; ++c) row[c] = square[c][r];
    sort(row);
#pragma GCC unroll 5
    for (int c = 0; c < kSide; ++c)
      if (may_be_median(kSide, r, c)) candidates[found++] = row[c];
  }
  sort(candidates);
  return candidates[kCandidates / 2];
}

// A square's median is that of its transposition, so each row's three are sorted once for the squares that hold them.
template <class T>
void band_median(T* const* output, const T* const* rows, int64_t spacing, int64_t count) {
  // Copies, which no store can change, stay in registers.
  const T* from[kMedianBand + 2];
  T* to[kMedianBand];
  std::copy_n(rows, kMedianBand + 2, from), std::copy_n(output, kMedianBand, to);
  const intptr_t next_band = kMedianBand * (intptr_t(to[1]) - intptr_t(to[0]));
  for (int64_t next = 0; next < count; next += kLanes<T>) {
    const int64_t at = block_start(next, kLanes<T>, count);
    Vector<T> square[3][3];
#pragma GCC unroll 6
    for (int r = 0; r < kMedianBand + 2; ++r) {
      for (int c = 0; c < 3; ++c) square[r % 3][c] = read(from[r] + at + c * spacing);
      sort(square[r % 3]);
      if (r < 2) continue;
      prefetch_ahead<1>(to[r - 2] + at, next_band);
      write(to[r - 2] + at, median_of_columns(square), count);
    }
  }
}

template <class T>
void sort_columns(T* const* sorted, const T* const* rows, int64_t count) {
  const T* from[kSquareSide];
  T* to[kSquareSide];
  for (int r = 0; r < kSquareSide; ++r) from[r] = rows[r], to[r] = sorted[r];
  for (int64_t next = 0; next < count; next += kLanes<T>) {
    const int64_t at = block_start(next, kLanes<T>, count);
    Vector<T> column[kSquareSide];
    for (int r = 0; r < kSquareSide; ++r) column[r] = read(from[r] + at);
    sort(column);
    for (int r = 0; r < kSquareSide; ++r) write(to[r] + at, column[r], count);
  }
}

template <class T>
void square_median(T* output, const T* const* sorted, int64_t spacing, int64_t count) {
  const T* from[kSquareSide];
  std::copy_n(sorted, kSquareSide, from);
  for (int64_t next = 0; next < count; next += kLanes<T>) {
    const int64_t at = block_start(next, kLanes<T>, count);
    Vector<T> square[kSquareSide][kSquareSide];
#pragma GCC unroll 5
    for (int r = 0; r < kSquareSide; ++r)
      for (int c = 0; c < kSquareSide; ++c) square[c][r] = read(from[r] + at + c * spacing);
    write(output + at, median_of_columns(square), count);
  }
}

template <class T>
constexpr RankKernelsOf<T> kKernelsOf = {extreme<T, false>, extreme<T, true>, median_by_bits<T>,
                                         band_median<T>,    sort_columns<T>,  square_median<T>};

STOKER_KERNEL_TABLE(RankKernels, rank_kernels, kKernelsOf<uint8_t>, kKernelsOf<uint16_t>, kKernelsOf<int16_t>,
                    kKernelsOf<float>);

#include "kernels/isa_end.h"
