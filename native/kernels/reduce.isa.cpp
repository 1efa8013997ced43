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
