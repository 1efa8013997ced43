// Separable resampling of bytes in fixed point, which gives the very results of Pillow and of torch.

#include "primitives/byte_resample.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "kernels/byte_resample.h"
#include "primitives/resample_in_parts.h"

namespace stoker::resampling {
namespace {

Curve curve_of(Filter filter) {
  // clang-format off
  switch (filter) {
    case Filter::box: return Curve::box;
    case Filter::triangle: return Curve::triangle;
    case Filter::fine_cubic: return Curve::cubic;
    case Filter::sharp_cubic: return Curve::sharp_cubic;
    case Filter::fine_lanczos3: return Curve::lanczos3;
    case Filter::hamming: return Curve::hamming;
    default: fail_expectation("a filter that is defined in fixed point");
  }
  // clang-format on
}

// One axis's weights in float64, laid out as `weigh` gives them, for `size` stored pixels.
class Weights {
 public:
  Weights(Step& step, const Sampling& sampling, int64_t outputs, int64_t size, bool cut_at_edges)
      : outputs_(outputs),
        // Rounding can put a pixel on both of a box's edges. The other filters are 0 there.
        support_(int64_t(std::ceil(2 * sampling.radius)) + (sampling.filter == Filter::box)),
        low_(sampling.first_stored),
        size_(size),
        values_(step.scratch<double>((support_ + 4) * outputs)),
        first_(values_ + support_ * outputs) {
    double *centers = first_ + outputs, *work = centers + outputs;
    for (int64_t i = 0; i < outputs; ++i) centers[i] = sampling.center_of(i);
    const double margin = cut_at_edges ? 0 : INFINITY;
    const Stencils stencils{curve_of(sampling.filter),
                            sampling.radius,
                            double(low_) - margin,
                            double(low_ + size) + margin,
                            centers,
                            outputs,
                            support_};
    byte_resample_kernels().weigh(values_, first_, stencils, work);
    for (int64_t i = 0; i < outputs; ++i) gather_inside(i);
  }

  // The most bits of fraction with which torch finds all weights to fit 16 bits.
  int count_short_bits() const {
    double largest = largest_partial_;
    // Taps are mostly small, so that this branch is faster than a chain of maxima.
    for (const double value : std::span(values_, support_ * outputs_))
      if (value > largest) [[unlikely]]
        largest = value;
    int bits = 0;
    while (bits < kFixedBits && 0.5 + largest * double(2 << bits) < 0x1p15) ++bits;
    return bits;
  }

  // Rounds to `bits` of fraction. With `mirrored`, pixels are counted from the last.
  FixedTaps round(Step& step, int bits, bool mirrored) const {
    const int64_t pitch = pad_support(support_), count = support_ * outputs_;
    int64_t* first = step.scratch<int64_t>(outputs_);
    int32_t *weights = step.scratch<int32_t>(pitch * outputs_ + count), *rounded = weights + pitch * outputs_;
    const double unit = 1 << bits;
    for (int64_t at = 0; at < count; ++at) {
      // The limit is out of any filter's reach, unless its centre lies outside the image.
      const double value = std::min(std::max(values_[at], -1.9), 1.9) * unit;
      rounded[at] = int32_t(value + std::copysign(0.5, value)) << (kFixedBits - bits);
    }
    std::fill_n(weights, pitch * outputs_, 0);
    for (int64_t i = 0; i < outputs_; ++i) {
      const int64_t start = start_of(i), taps = std::min(support_, size_ - start);
      first[i] = mirrored ? size_ - start - taps : start;
      int32_t* target = weights + i * pitch + (mirrored ? taps - 1 : 0);
      for (int64_t k = 0; k < taps; ++k) target[mirrored ? -k : k] = rounded[k * outputs_ + i];
    }
    byte_resample_kernels().pack_weights(weights, pitch * outputs_);
    return {first, weights, outputs_, support_};
  }

 private:
  int64_t start_of(int64_t output) const { return std::clamp<int64_t>(int64_t(first_[output]) - low_, 0, size_ - 1); }

  // Gives the edge pixels the weights of those beyond them, and makes the taps start inside.
  void gather_inside(int64_t output) {
    const int64_t first = int64_t(first_[output]) - low_, start = start_of(output);
    if (first >= 0 && first + support_ <= size_) return;
    for (int64_t k = 0; k < support_; ++k) {
      const double weight = std::exchange(values_[k * outputs_ + output], 0);
      double& sum = values_[(std::clamp<int64_t>(first + k, 0, size_ - 1) - start) * outputs_ + output];
      largest_partial_ = std::max(largest_partial_, sum += weight);
    }
  }

  int64_t outputs_, support_, low_, size_;
  double *values_, *first_;
  double largest_partial_ = 0;
};

class ByteResampler {
 public:
  ByteResampler(Step& step, const View& source, int axis, const std::array<Sampling, 2>& samplings, bool cut_at_edges,
                const std::optional<WholeSize>& short_weights)
      : step_(step), output_(step.output()), source_(source), axis_(axis), channels_(output_.volume(axis + 2)) {
    bool mirrored = false;
    for (int side = 0; side < 2; ++side) {
      const Sampling& sampling = samplings[side];
      const int64_t outputs = output_.shape[axis + side], size = source.shape[axis + side];
      if (size == 0) throw SampleError("an empty image cannot be resized");
      sampling.check(outputs);
      expect(sampling.scale > 0, "outputs that run forwards");
      const double start = sampling.center_of(0) - 0.5 - double(sampling.first_stored);
      if (sampling.scale == 1 && sampling.radius == reach_of(curve_of(sampling.filter)) && start == std::floor(start) &&
          start >= 0 && start + double(outputs) <= double(size)) {
        source_ = source_.slice(axis + side, int64_t(start), outputs);
        continue;
      }
      mirrored = side == 1 && source.strides[axis + 1] < 0;
      const Weights weights(step, sampling, outputs, size, cut_at_edges);
      int bits = kFixedBits;
      // So wide a filter has only small weights, unless those beyond an edge are gathered.
      if (short_weights && !(cut_at_edges && sampling.radius >= kMinSplitRadius)) {
        // The largest weight may belong to an output that is not computed.
        const int64_t whole = (*short_weights)[side];
        const Sampling all{sampling.filter, sampling.origin, sampling.scale, sampling.radius, 0, 0};
        expect(whole >= outputs, "a whole size that holds the result");
        if (whole > std::max(outputs, int64_t{1} << 22))
          throw SampleError("it is too thin: resizing would make one side " + std::to_string(whole) + " pixels long");
        const int64_t length = std::max<int64_t>(1, std::llround(double(whole) * sampling.scale));
        bits = (whole == outputs ? weights : Weights(step, all, whole, length, cut_at_edges)).count_short_bits();
      }
      (side ? across_ : down_) = weights.round(step, bits, mirrored);
    }

    const int64_t width = source_.shape[axis + 1];
    if (mirrored) source_ = source_.slice(axis + 1, width - 1, width, -1);
    const bool rgbx = across_ && channels_ == 3 && source_.strides[axis + 1] == 4 && source_.is_dense(axis + 2);
    if (!rgbx && (across_ || down_)) source_ = step.dense(source_, axis + 1);
    spacing_ = rgbx ? 4 : channels_;
  }

  void run(bool down_first) {
    if (!down_ && !across_) return copy_elements(output_, source_);
    if (across_) {
      int64_t span = 0;
      for (int64_t i = 0; i < across_->outputs; i += kTileOutputs)
        span = std::max(span,
                        std::abs(across_->first[std::min(i + kTileOutputs, across_->outputs) - 1] - across_->first[i]));
      work_ = step_.scratch<uint8_t>(work_for_across(span + across_->support, spacing_));
    }
    if (down_) taps_ = step_.scratch<const uint8_t*>(pad_support(down_->support));
    if (down_ && across_ && !down_first) return filter_across_first();
    filter_down_first();
  }

 private:
  static uint8_t* row_of(const View& view, char* plane, int axis, int64_t y) {
    return reinterpret_cast<uint8_t*>(plane + y * view.strides[axis]);
  }
  static int64_t in_lines(int64_t bytes) { return (bytes + 63) / 64 * 64; }

  template <class Row>
  void filter_down(uint8_t* target, int64_t y, int64_t length, const Row& row) const {
    const int64_t pitch = pad_support(down_->support), first = down_->first[y];
    const int64_t last = std::min(first + down_->support, source_.shape[axis_]) - 1;
    for (int64_t k = 0; k < pitch; ++k) taps_[k] = row(std::min(first + k, last));
    kernels_.down(target, taps_, down_->weights + y * pitch, down_->support, length);
  }

  void filter_across(uint8_t* const* targets, const uint8_t* const* rows, int64_t count) const {
    kernels_.across(targets, {rows, count, source_.shape[axis_ + 1], channels_, spacing_}, *across_, work_);
  }

  // Either pass may be missing.
  void filter_down_first() {
    const int64_t height = output_.shape[axis_], length = (source_.shape[axis_ + 1] - 1) * spacing_ + channels_;
    const int64_t band = std::min<int64_t>(kBandRows, height);
    uint8_t* between = down_ && across_ ? step_.scratch<uint8_t>(band * in_lines(length)) : nullptr;
    uint8_t *rows[kBandRows], *targets[kBandRows];
    for (int64_t plane = 0, planes = output_.volume(0, axis_); plane < planes; ++plane) {
      char *from = source_.block(plane, axis_), *to = output_.block(plane, axis_);
      const auto source_row = [&](int64_t y) { return row_of(source_, from, axis_, y); };
      for (int64_t top = 0; top < height; top += band) {
        const int64_t count = std::min(band, height - top);
        for (int64_t r = 0; r < count; ++r) {
          targets[r] = row_of(output_, to, axis_, top + r);
          rows[r] = between ? between + r * in_lines(length) : down_ ? targets[r] : source_row(top + r);
          if (down_) filter_down(rows[r], top + r, length, source_row);
        }
        if (across_) filter_across(targets, rows, count);
      }
    }
  }

  // The first pass takes the rows that the second reads, a band at a time, into a ring that stays in cache.
  void filter_across_first() {
    const int64_t height = output_.shape[axis_], length = output_.volume(axis_ + 1), stored = source_.shape[axis_];
    const auto end_of = [&](int64_t y) { return std::min(down_->first[y] + down_->support, stored); };
    int64_t *needed = step_.scratch<int64_t>(stored), total = 0;
    for (int64_t y = 0, next = 0; y < height; ++y)
      for (next = std::max(next, down_->first[y]); next < end_of(y);) needed[total++] = next++;
    const int64_t capacity = std::min(total, kBandRows + down_->support);
    uint8_t *ring = step_.scratch<uint8_t>(capacity * in_lines(length)), **filtered = step_.scratch<uint8_t*>(stored);
    for (int64_t i = 0, slot = 0; i < total; ++i, slot = slot + 1 < capacity ? slot + 1 : 0)
      filtered[needed[i]] = ring + slot * in_lines(length);

    uint8_t *rows[kBandRows], *targets[kBandRows];
    for (int64_t plane = 0, planes = output_.volume(0, axis_); plane < planes; ++plane) {
      char *from = source_.block(plane, axis_), *to = output_.block(plane, axis_);
      for (int64_t done = 0, y = 0; done < total;) {
        const int64_t count = std::min<int64_t>(kBandRows, total - done);
        for (int64_t r = 0; r < count; ++r, ++done)
          rows[r] = row_of(source_, from, axis_, needed[done]), targets[r] = filtered[needed[done]];
        filter_across(targets, rows, count);
        for (; y < height && end_of(y) <= needed[done - 1] + 1; ++y)
          filter_down(row_of(output_, to, axis_, y), y, length, [&](int64_t row) { return filtered[row]; });
      }
    }
  }

  const ByteResampleKernels& kernels_ = byte_resample_kernels();
  Step& step_;
  View output_, source_;
  int axis_;
  int64_t channels_, spacing_;
  std::optional<FixedTaps> down_, across_;  // none where the axis stays as it is
  uint8_t* work_ = nullptr;
  const uint8_t** taps_ = nullptr;
};

}  // namespace

void resample_bytes(Step& step, const View& source, int axis, const std::array<Sampling, 2>& samplings,
                    bool cut_at_edges, bool down_first, const std::optional<WholeSize>& short_weights) {
  expect(source.dtype == DType::u8 && step.expected().dtype == DType::u8, "bytes");
  ByteResampler(step, source, axis, samplings, cut_at_edges, short_weights).run(down_first);
}

}  // namespace stoker::resampling
