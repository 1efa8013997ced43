// Separable resampling of two adjacent axes: down the columns first, then along the rows, in float.

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "kernels/tables.h"
#include "primitives/byte_resample.h"
#include "primitives/linear_resample.h"
#include "primitives/resample_in_parts.h"
#include "primitives/taps.h"

namespace stoker::resampling {
namespace {

STOKER_ENUM(Intermediate, floats, bytes_across, bytes_down, pairs, exact_pairs)

struct Padding {
  Border border;
  std::array<std::array<int64_t, 2>, 2> axes;  // each one's padded length and origin
  Parameter fill;
  STOKER_FIELDS(border, axes, fill)
};

class Resampler {
 public:
  Resampler(Step& step, const View& source, int axis, const std::array<Sampling, 2>& samplings, bool cut_at_edges,
            const std::optional<Padding>& padding, bool mirrored)
      : step_(step), output_(step.output()), source_(source), axis_(axis) {
    height_ = output_.shape[axis_], width_ = output_.shape[axis_ + 1], channels_ = output_.volume(axis_ + 2);
    Extent extents[2];
    for (int i = 0; i < 2; ++i) {
      const int64_t stored = source_.shape[axis_ + i];
      extents[i] = !padding ? Extent{stored, stored, 0, Border::clamp}
                            : Extent{stored, padding->axes[i][0], padding->axes[i][1], padding->border};
      if (extents[i].padded == 0) throw SampleError("an empty image cannot be resized");
    }
    down_ = samplings[0].taps(step, height_, extents[0], cut_at_edges);
    across_ = samplings[1].taps(step, width_, extents[1], cut_at_edges);
    if (mirrored) across_.reverse(width_);

    picks_ = down_.nearest && across_.nearest && source_.dtype == output_.dtype;
    rounds_to_even_ = samplings[0].filter == Filter::area && output_.dtype == DType::u8;
    arrange_source();
    if (padding) make_fill_row(padding->fill, source.dtype);
  }

  void run() {
    if (picks_) return pick_pixels();
    plan_tiles();
    for (int64_t plane = 0, planes = output_.volume(0, axis_); plane < planes; ++plane)
      filter_plane(output_.block(plane, axis_), plane);
  }

 private:
  // Outputs of a strip whose sums stay in the first-level cache, and the source pixels that they need.
  struct Tile {
    int64_t start, count, first_pixel, pixels;
  };

  // Makes each row dense, and of a type that the kernels read. Mirrored rows and RGBX are read as they lie.
  void arrange_source() {
    const int64_t columns = source_.shape[axis_ + 1];
    if (source_.strides[axis_ + 1] < 0 && columns > 0) {
      source_ = source_.slice(axis_ + 1, columns - 1, columns, -1);
      for (int64_t& index : std::span(across_.offsets, width_ * across_.support))
        if (index != kFill) index = columns - 1 - index;
    }
    const bool readable = picks_ || source_.dtype == DType::u8;
    const bool rgbx =
        source_.dtype == DType::u8 && channels_ == 3 && source_.strides[axis_ + 1] == 4 && source_.is_dense(axis_ + 2);
    if (!rgbx) source_ = step_.dense_as(source_, readable ? source_.dtype : DType::f32, axis_ + 1);
    spacing_ = rgbx ? 4 : channels_;
    pixel_bytes_ = spacing_ * item_size(source_.dtype);
  }

  void make_fill_row(const Parameter& fill, DType input_type) {
    const int64_t pixels = std::max<int64_t>(1, source_.shape[axis_ + 1]), item = item_size(source_.dtype);
    fill_row_ = step_.scratch<char>(pixels * pixel_bytes_);
    std::memset(fill_row_, 0, pixel_bytes_);
    for (int64_t c = 0; c < channels_; ++c) {
      // Through the source's own type, as a padded copy would hold it.
      double value = fill.real_broadcast(c), held;
      convert_run(&held, input_type, &value, DType::f64, 1);
      convert_run(fill_row_ + c * item, source_.dtype, &held, input_type, 1);
    }
    for (int64_t x = 1; x < pixels; ++x) std::memcpy(fill_row_ + x * pixel_bytes_, fill_row_, pixel_bytes_);
  }

  const char* source_row(const char* pixels, int64_t index) const {
    return index == kFill || source_.volume() == 0 ? fill_row_ : pixels + index * source_.strides[axis_];
  }

  // Moves kBytes for each pixel. That may be more than a pixel, if the surplus is inside both rows.
  template <int kBytes>
  static void pick_run(char* target, const char* row, const int64_t* indices, int64_t count, int64_t size,
                       int64_t spacing) {
    const auto pick = [&](auto to_next, auto from_next) {
#pragma GCC unroll 4
      for (int64_t x = 0; x < count; ++x) std::memcpy(target + x * to_next, row + indices[x] * from_next, kBytes);
    };
    constexpr std::integral_constant<int64_t, kBytes> kDense;  // which saves a multiplication
    if (size == kDense && spacing == kDense) return pick(kDense, kDense);
    pick(size, spacing);
  }

  // Covers a row's first pixels with shuffles, as far as each of them moves several.
  std::vector<Shuffle> plan_shuffles(int64_t size) const {
    constexpr int64_t kMinPixels = 4, kBytes = sizeof(Shuffle::order);
    const int64_t* indices = across_.offsets;
    const int64_t length = (source_.shape[axis_ + 1] - 1) * pixel_bytes_ + size;
    std::vector<Shuffle> shuffles;
    if (kernels().instruction_set == InstructionSet::portable) return shuffles;  // it has no such instruction
    for (int64_t x = 0, end = 0; x * size + kBytes <= width_ * size; x = end) {
      int64_t lowest = indices[x], highest = lowest;
      for (; (end + 1 - x) * size <= kBytes && indices[end] != kFill; ++end) {
        if ((std::max(highest, indices[end]) - std::min(lowest, indices[end])) * pixel_bytes_ + size > kBytes) break;
        lowest = std::min(lowest, indices[end]), highest = std::max(highest, indices[end]);
      }
      if (end - x < kMinPixels || length < kBytes) break;
      Shuffle& shuffle =
          shuffles.emplace_back(Shuffle{std::min(lowest * pixel_bytes_, length - kBytes), x * size, 0, {}});
      for (int64_t pixel = x; pixel < end; ++pixel)
        for (int64_t at = 0; at < size; ++at)
          shuffle.order[shuffle.count++] = uint8_t(indices[pixel] * pixel_bytes_ + at - shuffle.from);
    }
    return shuffles;
  }

  void pick_pixels() {
    const int64_t* indices = across_.offsets;
    const int64_t size = channels_ * item_size(output_.dtype), columns = source_.shape[axis_ + 1];
    static constexpr decltype(&pick_run<1>) kPickers[] = {pick_run<1>, pick_run<2>,  pick_run<4>,
                                                          pick_run<8>, pick_run<16>, pick_run<32>};
    const auto pick = size <= 32 ? kPickers[std::bit_width(uint64_t(size - 1))] : nullptr;
    const int64_t surplus = !std::has_single_bit(uint64_t(size));
    const std::vector<Shuffle> shuffles = plan_shuffles(size);
    const auto shuffle_row = table_kernels().shuffle_row;
    const int64_t shuffled = shuffles.empty() ? 0 : (shuffles.back().to + shuffles.back().count) / size;
    // The source's last pixel has no room for a surplus. In a mirrored row, it comes first.
    const auto is_fast = [&](int64_t x) {
      return pick && x + surplus < width_ && indices[x] != kFill && indices[x] + surplus < columns;
    };
    int64_t first_fast = shuffled;
    while (first_fast < width_ && !is_fast(first_fast)) ++first_fast;
    int64_t fast_end = first_fast;
    while (fast_end < width_ && is_fast(fast_end)) ++fast_end;

    for (int64_t plane = 0, planes = output_.volume(0, axis_); plane < planes; ++plane) {
      const char* pixels = source_.volume() ? source_.block(plane, axis_) : nullptr;
      char* target = output_.block(plane, axis_);
      for (int64_t y = 0; y < height_; ++y, target += width_ * size) {
        if (y > 0 && down_.offsets[y] == down_.offsets[y - 1]) {
          std::memcpy(target, target - width_ * size, width_ * size);
          continue;
        }
        const char* row = source_row(pixels, down_.offsets[y]);
        shuffle_row(reinterpret_cast<uint8_t*>(target), reinterpret_cast<const uint8_t*>(row), shuffles.data(),
                    std::ssize(shuffles));
        const auto pick_slowly = [&](int64_t start, int64_t end) {
          for (int64_t x = start; x < end; ++x)
            std::memcpy(target + x * size, indices[x] == kFill ? fill_row_ : row + indices[x] * pixel_bytes_, size);
        };
        pick_slowly(shuffled, first_fast);
        if (pick)
          pick(target + first_fast * size, row, indices + first_fast, fast_end - first_fast, size, pixel_bytes_);
        pick_slowly(fast_end, width_);
      }
    }
  }

  // Also turns the indices across into offsets within each tile's rows. The fill's sum follows the last pixel's.
  void plan_tiles() {
    const int64_t step = std::max<int64_t>(kMinTileWidth, kTileElements / (channels_ * (1 + across_.support)));
    int64_t most_pixels = 0;
    for (int64_t start = 0, count; start < width_; start += count) {
      count = width_ - start < step + kMinTileWidth ? width_ - start : step / kMinTileWidth * kMinTileWidth;
      const std::span indices(across_.offsets + start * across_.support, count * across_.support);
      int64_t lowest = source_.shape[axis_ + 1], highest = -1;
      for (const int64_t index : indices)
        if (index != kFill) lowest = std::min(lowest, index), highest = std::max(highest, index);
      const Tile& tile = tiles_.emplace_back(Tile{start, count, lowest, std::max<int64_t>(0, highest - lowest + 1)});
      for (int64_t& index : indices) index = (index == kFill ? tile.pixels : index - lowest) * spacing_;
      most_pixels = std::max(most_pixels, tile.pixels);
    }
    const int64_t most_outputs = (step + kMinTileWidth) * channels_, pitch = pitch_for(most_pixels);
    strip_ = step_.scratch<float>(kStripRows * pitch);
    std::fill_n(strip_, kStripRows * pitch, 0.0f);
    work_ = step_.scratch<float>(kStripRows * (pitch + most_outputs));
    spare_ = step_.scratch<float>(kStripRows * most_outputs);
    row_offsets_ = step_.scratch<int64_t>(kStripRows * down_.support);
    no_offsets_ = step_.scratch<int64_t>(down_.support);
    std::fill_n(no_offsets_, down_.support, 0);
  }

  int64_t pitch_for(int64_t pixels) const {
    return ((pixels + (fill_row_ != nullptr)) * spacing_ + kStripRows - 1) / kStripRows * kStripRows;
  }

  // The lowest and the highest source row of the strip from `top`, which is an empty range past the last.
  std::pair<int64_t, int64_t> rows_of_strip(int64_t top) const {
    if (top >= height_) return {0, -1};
    const int64_t count = std::min<int64_t>(kStripRows, height_ - top) * down_.support;
    const auto [lowest, highest] = std::ranges::minmax(std::span(down_.from(top).offsets, count));
    return {std::max<int64_t>(lowest, 0), highest};
  }

  void filter_plane(char* target, int64_t plane) {
    const char* pixels = source_.volume() ? source_.block(plane, axis_) : fill_row_;
    for (int64_t top = 0; top < height_; top += kStripRows)
      filter_strip(target + top * output_.strides[axis_], pixels, top);
  }

  void filter_strip(char* first_row, const char* pixels, int64_t top) {
    const Kernels& kernel = kernels();
    const int64_t count = std::min<int64_t>(kStripRows, height_ - top), support = down_.support;
    for (int64_t i = 0; i < count * support; ++i)
      row_offsets_[i] = intptr_t(source_row(pixels, down_.offsets[top * support + i])) - intptr_t(pixels);
    // Made ahead: copying them to a call just after they are written would stall.
    Taps downs[kStripRows];
    for (int64_t r = 0; r < count; ++r) downs[r] = {row_offsets_ + r * support, down_.from(top + r).weights, support};
    // Rows past the image's last, and types that the kernel does not write, go to the spare rows.
    const bool direct = (output_.dtype == DType::u8 && !rounds_to_even_) || output_.dtype == DType::f32;

    const auto [lowest, highest] = rows_of_strip(top);
    const auto [next_lowest, next_highest] = rows_of_strip(top + kStripRows);
    const int64_t first_new = next_highest > highest ? std::max(highest + 1, next_lowest) : next_lowest;
    const int64_t new_rows =
        (next_highest > highest ? next_highest + 1 : std::min(lowest, next_highest + 1)) - first_new;
    // A filter without antialiasing passes over most rows.
    const int64_t to_prefetch = new_rows <= kStripRows * support ? new_rows : 0;

    for (const Tile& tile : tiles_) {
      const int64_t pitch = pitch_for(tile.pixels), length = tile.count * channels_;
      char* targets[kStripRows];
      const auto target = [&](int64_t r) {
        return first_row + r * output_.strides[axis_] + tile.start * output_.strides[axis_ + 1];
      };
      for (int64_t r = 0; r < kStripRows; ++r)
        targets[r] = direct && r < count ? target(r) : reinterpret_cast<char*>(spare_ + r * length);
      for (int64_t r = 0; r < count; ++r) {
        float* sums = strip_ + r * pitch;
        if (top + kStripRows + r < height_) prefetch(target(kStripRows + r), length * item_size(output_.dtype));
        for (int64_t row = r; row < to_prefetch; row += kStripRows)
          prefetch(source_row(pixels, first_new + row) + tile.first_pixel * pixel_bytes_, tile.pixels * pixel_bytes_);
        kernel.sum_rows(sums, pixels + tile.first_pixel * pixel_bytes_, source_.dtype, downs[r],
                        tile.pixels * spacing_ - (spacing_ - channels_));
        if (fill_row_)
          kernel.sum_rows(sums + tile.pixels * spacing_, fill_row_, source_.dtype,
                          {no_offsets_, downs[r].weights, support}, channels_);
      }
      kernel.resample_strip(targets, direct ? output_.dtype : DType::f32, strip_, pitch, across_.from(tile.start),
                            tile.count, channels_, work_);
      if (rounds_to_even_)
        for (float& level : std::span(spare_, count * length)) level = level + kRounder - kRounder;
      for (int64_t r = 0; !direct && r < count; ++r)
        convert_run(target(r), output_.dtype, targets[r], DType::f32, length);
    }
  }

  // A tile's outputs times its taps. Its width is a multiple of kMinTileWidth, so that its stores are whole vectors.
  static constexpr int64_t kTileElements = 1536, kMinTileWidth = 16;
  static constexpr float kRounder = 0x1.8p23f;

  Step& step_;
  View output_, source_;
  int axis_;
  int64_t height_, width_, channels_;
  int64_t spacing_, pixel_bytes_;  // from one source pixel to the next, in elements and in bytes
  AxisTaps down_, across_;
  bool picks_, rounds_to_even_;
  char* fill_row_ = nullptr;
  std::vector<Tile> tiles_;
  float *strip_, *work_, *spare_;
  int64_t *row_offsets_, *no_offsets_;
};

}  // namespace

STOKER_PRIMITIVE(resample, const View& source, int axis, const std::array<Sampling, 2>& samplings, bool cut_at_edges,
                 Intermediate intermediate, const std::optional<Padding>& padding,
                 const std::optional<WholeSize>& short_weights, bool mirrored) {
  const View& output = step.expected();
  expect(source.volume(0, axis) == output.volume(0, axis) && source.volume(axis + 2) == output.volume(axis + 2),
         "equal channels");
  const auto resample_part = [&](Step& part, const View& window, const std::array<Sampling, 2>& moved) {
    resample_primitive(part, window, axis, moved, cut_at_edges, intermediate, padding, short_weights, false);
  };
  if (resample_in_parts(step, source, axis, samplings, padding.has_value(), mirrored, std::ref(resample_part))) return;
  if (intermediate == Intermediate::floats)
    return Resampler(step, source, axis, samplings, cut_at_edges, padding, mirrored).run();
  expect(!padding, "floats between the passes of a padded resampling");
  if (intermediate == Intermediate::pairs || intermediate == Intermediate::exact_pairs)
    return resample_linearly(step, source, axis, samplings, intermediate == Intermediate::exact_pairs, mirrored);
  expect(!mirrored, "no bytes between the passes of a mirrored resampling");
  resample_bytes(step, source, axis, samplings, cut_at_edges, intermediate == Intermediate::bytes_down, short_weights);
}

}  // namespace stoker::resampling
