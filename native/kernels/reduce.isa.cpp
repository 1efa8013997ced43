// clang-format off
#include "kernels/reduce.h"
#include "kernels/isa_begin.h"
// clang-format on

// A rule folds up to kRows elements in a narrow `Partial`, which has more lanes to a vector, and those in a `Total`.

template <class T>
struct Sum {
  // Unsigned, because wrapping is defined there and gives a signed sum's bits too.
  using Total = std::conditional_t<std::is_integral_v<T>, uint64_t, double>;
  using Partial = std::conditional_t<std::is_same_v<T, uint8_t>, uint16_t,
                                     std::conditional_t<std::is_floating_point_v<T>, T, Total>>;
  static constexpr int64_t kRows = std::is_integral_v<T> ? 256 : 32;
  static constexpr Total kStart = 0;
  static Partial term(T value, Partial) { return Partial(value); }
  static auto join(auto a, auto b) { return decltype(a)(a + b); }
};

template <class T>
struct Squares {
  using Total = double;
  using Partial = std::conditional_t<sizeof(T) == 1 || std::is_same_v<T, float>, float, double>;
  static constexpr int64_t kRows = 32;
  static constexpr Total kStart = 0;
  static Partial term(T value, Partial center) { return (Partial(value) - center) * (Partial(value) - center); }
  static auto join(auto a, auto b) { return decltype(a)(a + b); }
};

// Not-a-number is passed over.
template <class T, bool kLargest>
struct Extreme {
  using Total = T;
  using Partial = T;
  using Limits = std::numeric_limits<T>;
  static constexpr int64_t kRows = 1 << 20;
  static constexpr T kStart = Limits::has_infinity ? (kLargest ? T(-Limits::infinity()) : Limits::infinity())
                                                   : (kLargest ? Limits::min() : Limits::max());
  static T term(T value, T) { return value; }
  static T join(T a, T b) { return (kLargest ? b > a : b < a) ? b : a; }
};

// Long runs of bytes are folded in registers, in steps that hold whole pixels of one to four channels. A step is
// three vectors, and `lanes` has a total for each of its bytes.
constexpr int64_t kStep = 96;
constexpr int64_t kLongRun = 1024;
using Bytes = uint8_t __attribute__((vector_size(32), aligned(1), may_alias));
using Words = uint16_t __attribute__((vector_size(32), aligned(1), may_alias));
using Doublewords = uint32_t __attribute__((vector_size(32)));

// `rounds` steps in each of `parts` runs that start `pitch` bytes apart. A core prefetches only so far ahead in one
// run of memory, but follows several runs at once.
struct Steps {
  const uint8_t* first;
  int64_t rounds, parts, pitch;

  template <class Visit>
  [[gnu::always_inline]] void for_each(Visit visit) const {
    const intptr_t ahead = parts > 1 ? 1024 : 2048;
    for (int64_t round = 0; round < rounds; ++round) {
      for (int64_t part = 0; part < parts; ++part) {
        const uint8_t* step = first + round * kStep + part * pitch;
        prefetch_ahead<kStep>(step, ahead);
        visit(step);
      }
    }
  }
};

// Visits all steps of a run, in groups of at most `most`.
template <class Visit>
void for_each_group(const uint8_t* source, int64_t steps, int64_t most, Visit visit) {
  constexpr int64_t kParts = 4, kMinPartSteps = 4096 / kStep;
  const int64_t parts = std::clamp<int64_t>(steps / kMinPartSteps, 1, kParts), rounds = steps / parts;
  for (int64_t round = 0; round < rounds; round += most / parts)
    visit(Steps{source + round * kStep, std::min(most / parts, rounds - round), parts, rounds * kStep});
  if (steps % parts) visit(Steps{source + rounds * parts * kStep, steps % parts, 1, 0});
}

template <bool kLargest>
void extreme_bytes(uint8_t* lanes, const Steps steps) {
  Bytes best[3];
  for (int v = 0; v < 3; ++v) best[v] = ((const Bytes*)lanes)[v];
  steps.for_each([&](const uint8_t* source) {
    for (int v = 0; v < 3; ++v) {
      const Bytes next = ((const Bytes*)source)[v], before = best[v];
      best[v] = kLargest ? (next > before ? next : before) : (next < before ? next : before);
    }
  });
  for (int v = 0; v < 3; ++v) ((Bytes*)lanes)[v] = best[v];
}

// Adds the square of each byte to one of the lanes.
inline void add_squares(Doublewords& sums, const Words& bytes) {
#if defined(STOKER_TARGET_AVX2)
  const __m256i zero = _mm256_setzero_si256();
  const __m256i low = _mm256_unpacklo_epi8(__m256i(bytes), zero), high = _mm256_unpackhi_epi8(__m256i(bytes), zero);
  sums += Doublewords(_mm256_madd_epi16(low, low)) + Doublewords(_mm256_madd_epi16(high, high));
#else
  const auto even = Doublewords((bytes & 255) * (bytes & 255)), odd = Doublewords((bytes >> 8) * (bytes >> 8));
  sums += (even & 65535) + (even >> 16) + (odd & 65535) + (odd >> 16);
#endif
}

// These three take at most this many steps, so that nothing overflows.
constexpr int64_t kMaxSummedSteps = 256;

void add_bytes(uint64_t* lanes, const Steps steps) {
  Words word_sums[3] = {}, odd_sums[3] = {};
  steps.for_each([&](const uint8_t* source) {
    for (int v = 0; v < 3; ++v)
      word_sums[v] += ((const Words*)source)[v], odd_sums[v] += ((const Words*)source)[v] >> 8;
  });
  for (int v = 0; v < 3; ++v) word_sums[v] -= odd_sums[v] << 8;  // which leaves the even bytes' sums
  uint16_t sums[2][kStep / 2];
  std::memcpy(sums[0], word_sums, kStep);
  std::memcpy(sums[1], odd_sums, kStep);
  for (int i = 0; i < kStep / 2; ++i) lanes[2 * i] += sums[0][i], lanes[2 * i + 1] += sums[1][i];
}

// Of all lanes together.
uint64_t sum_of_squares(const Steps steps) {
  Doublewords squares[3] = {};
  steps.for_each([&](const uint8_t* source) {
    for (int v = 0; v < 3; ++v) add_squares(squares[v], ((const Words*)source)[v]);
  });
  const Doublewords all = squares[0] + squares[1] + squares[2];
  uint64_t total = 0;
  for (int i = 0; i < 8; ++i) total += all[i];
  return total;
}

void add_squared_bytes(uint64_t* lanes, const Steps steps) {
  for (int v = 0; v < 3; ++v) {
    Doublewords sums[4] = {};
    steps.for_each([&](const uint8_t* source) {
      const Words words = ((const Words*)source)[v], even = words & 255, odd = words >> 8;
      const auto even_squares = Doublewords(even * even), odd_squares = Doublewords(odd * odd);
      sums[0] += even_squares & 65535, sums[1] += odd_squares & 65535;
      sums[2] += even_squares >> 16, sums[3] += odd_squares >> 16;
    });
    for (int i = 0; i < 32; ++i) lanes[32 * v + i] += sums[i % 4][i / 4];
  }
}

template <class Rule>
void fold_bytes(typename Rule::Total* totals, const uint8_t* source, const double* centers, int64_t steps,
                int64_t channels) {
  if constexpr (std::is_same_v<typename Rule::Total, uint8_t>) {
    uint8_t lanes[kStep];
    std::memcpy(lanes, source, kStep);
    for_each_group(source, steps, steps, [&](const Steps& group) { extreme_bytes<Rule::kStart == 0>(lanes, group); });
    // Halving keeps each lane with its channel.
    int64_t width = kStep;
    for (; width % (2 * channels) == 0; width /= 2)
      for (int64_t i = 0; i < width / 2; ++i) lanes[i] = Rule::join(lanes[i], lanes[width / 2 + i]);
    for (int64_t c = 0; c < channels; ++c)
      for (int64_t i = c; i < width; i += channels) totals[c] = Rule::join(totals[c], lanes[i]);
  } else {
    constexpr bool kSquares = std::is_same_v<Rule, Squares<uint8_t>>;
    const bool needs_sums = !kSquares || std::any_of(centers, centers + channels, [](double at) { return at != 0; });
    uint64_t sums[kStep] = {}, squares[kStep] = {};
    for_each_group(source, steps, kMaxSummedSteps, [&](const Steps& group) {
      if (needs_sums) add_bytes(sums, group);
      if (kSquares && channels == 1) squares[0] += sum_of_squares(group);
      if (kSquares && channels > 1) add_squared_bytes(squares, group);
    });
    for (int64_t c = 0; c < channels; ++c) {
      uint64_t sum = 0, square = 0;
      for (int64_t i = c; i < kStep; i += channels) sum += sums[i], square += squares[i];
      if constexpr (kSquares) {
        // The sums are exact, so the cancellation costs no digit that float32 would keep.
        const double center = centers[c], pixels = double(steps * kStep / channels);
        totals[c] += std::max(double(square) + center * (center * pixels - 2 * double(sum)), 0.0);
      } else {
        totals[c] += sum;
      }
    }
  }
}

// Whole vectors, and whole pixels of one to four channels.
constexpr int64_t kLanes = 384;
// Below this many elements to a run, setting up the lanes costs more than they save.
constexpr int64_t kShortRun = 48;

template <class T, class Rule>
struct Folding {
  using Total = typename Rule::Total;
  using Partial = typename Rule::Partial;
  static constexpr bool kCentered = std::is_same_v<Rule, Squares<T>>;

  static void start(char* totals, int64_t count) { std::fill_n((Total*)totals, count, Rule::kStart); }

  // Folds each of `width` columns, at most kLanes, into its total.
  [[gnu::noinline]] static void columns(Total* __restrict totals, const T* source, const Partial* centers, int64_t rows,
                                        int64_t pitch, int64_t width) {
    Partial partials[kLanes];
    for (int64_t row = 0; row < rows;) {
      const int64_t end = std::min(rows, row + Rule::kRows);
      std::fill_n(partials, width, Partial(Rule::kStart));
      for (; row + 4 <= end; row += 4) {
        const T* from = source + row * pitch;
        for (int64_t i = 0; i < width; ++i) {
          Partial partial = partials[i];
          for (int k = 0; k < 4; ++k) partial = Rule::join(partial, Rule::term(from[k * pitch + i], centers[i]));
          partials[i] = partial;
        }
      }
      for (; row < end; ++row)
        for (int64_t i = 0; i < width; ++i)
          partials[i] = Rule::join(partials[i], Rule::term(source[row * pitch + i], centers[i]));
      for (int64_t i = 0; i < width; ++i) totals[i] = Rule::join(totals[i], partials[i]);
    }
  }

  // `Count` is an integer, or an integral constant for the channels of a pixel.
  template <class Count>
  static void short_runs(Total* __restrict totals, const T* source, const double* centers, int64_t blocks, Count length,
                         int64_t channels) {
    for (int64_t c = 0; c < channels; ++c) {
      for (int64_t block = 0; block < blocks; ++block) {
        const int64_t at = block * channels + c;
        const Partial center = kCentered ? Partial(centers[at]) : Partial();
        Partial partial = Partial(Rule::kStart);
        for (int64_t x = 0; x < length; ++x)
          partial = Rule::join(partial, Rule::term(source[(block * length + x) * channels + c], center));
        totals[at] = Rule::join(totals[at], partial);
      }
    }
  }

  static void fold(char* results, const char* elements, const double* centers, int64_t blocks, int64_t length,
                   int64_t channels) {
    Total* totals = (Total*)results;
    const T* source = (const T*)elements;
    if (length == 3 && channels == 1)
      return short_runs(totals, source, centers, blocks, std::integral_constant<int, 3>(), 1);
    if (length * channels < kShortRun) return short_runs(totals, source, centers, blocks, length, channels);

    if constexpr (std::is_same_v<T, uint8_t>) {
      if (const int64_t count = length * channels; kStep % channels == 0 && count >= kLongRun) {
        for (int64_t block = 0; block < blocks; ++block, totals += channels, source += count) {
          const double* own = kCentered ? centers + block * channels : nullptr;
          fold_bytes<Rule>(totals, source, own, count / kStep, channels);
          short_runs(totals, source + count - count % kStep, own, 1, count % kStep / channels, channels);
        }
        return;
      }
    }

    Partial lane_centers[kLanes] = {};
    Total lanes[kLanes];
    for (int64_t block = 0; block < blocks; ++block, totals += channels, source += length * channels) {
      for (int64_t first = 0; first < channels; first += kLanes) {
        // Few channels fill the lanes with several pixels.
        const int64_t count = std::min(kLanes, channels - first);
        const int64_t pixels = std::max<int64_t>(1, std::min(kLanes / channels, length / 8)), width = pixels * count;
        if constexpr (kCentered)
          for (int64_t at = 0; at < width; at += count)
            for (int64_t c = 0; c < count; ++c) lane_centers[at + c] = Partial(centers[block * channels + first + c]);
        const int64_t rows = length / pixels, pitch = pixels * channels;
        std::fill_n(lanes, width, Rule::kStart);
        columns(lanes, source + first, lane_centers, rows, pitch, width);
        if (length % pixels) columns(lanes, source + rows * pitch, lane_centers, 1, 0, length % pixels * count);
        for (int64_t c = 0; c < count; ++c) {
          Total total = totals[first + c];
          for (int64_t at = c; at < width; at += count) total = Rule::join(total, lanes[at]);
          totals[first + c] = total;
        }
      }
    }
  }

  static Reducer reducer(DType total) { return {total, start, fold}; }
};

Reducer reducer(Reduction reduction, DType source) {
  return visit_type(source, [&]<class T>(T) -> Reducer {
    if constexpr (!std::is_same_v<T, Half> && !std::is_same_v<T, bool>) {
      const DType sum = std::is_floating_point_v<T> ? DType::f64 : std::is_signed_v<T> ? DType::i64 : DType::u64;
      if (reduction == Reduction::sum) return Folding<T, Sum<T>>::reducer(sum);
      if (reduction == Reduction::squares) return Folding<T, Squares<T>>::reducer(DType::f64);
      if (reduction == Reduction::minimum) return Folding<T, Extreme<T, false>>::reducer(source);
      if (reduction == Reduction::maximum) return Folding<T, Extreme<T, true>>::reducer(source);
    }
    return {};
  });
}

STOKER_KERNEL_TABLE(ReduceKernels, reduce_kernels, reducer);

#include "kernels/isa_end.h"
