#pragma once

#include <cstring>

#include "primitives/border.h"
#include "runtime/primitive.h"

namespace stoker {

// A sliding window along one axis. Output `i` sees `size` elements from `i - anchor` on.
struct Footprint {
  int64_t size, anchor;
};

// Fills the pixels that lie `before` and `after` a row of `width` pixels, for a border that is made of the row.
class Margins {
 public:
  Margins(Step& step, int64_t width, int64_t channels, int64_t before, int64_t after, Border border)
      : is_constant_(border == Border::constant),
        count_((before + after) * channels),
        pairs_(step.scratch<Pair>(count_ + 1)) {
    Pair* pair = pairs_;
    for (int64_t k = -before; k < after; ++k) {
      const int64_t x = k < 0 ? k : width + k, inside = index_within(x, width, border);
      for (int64_t c = 0; c < channels; ++c) *pair++ = {x * channels + c, inside * channels + c};
    }
  }

  // `row` is the first pixel inside.
  template <class T>
  void fill(T* row, T constant = T()) const {
    if (is_constant_) {
      for (const Pair& pair : std::span(pairs_, count_)) row[pair.to] = constant;
    } else {
#pragma GCC unroll 2
      for (const Pair& pair : std::span(pairs_, count_)) row[pair.to] = row[pair.from];
    }
  }

 private:
  struct Pair {
    int64_t to, from;
  };
  bool is_constant_;
  int64_t count_;
  Pair* pairs_;
};

// The hardware prefetcher does not follow several short rows that are read side by side within a page.
constexpr int64_t kRowsAhead = 4;
inline void prefetch_short_row(const View& image, int axis, const char* plane, int64_t y) {
  const int64_t bytes = image.shape[axis + 1] * image.strides[axis + 1];
  if (bytes <= 2048 && y < image.shape[axis]) prefetch(plane + y * image.strides[axis], bytes);
}

// The rows under a window that slides down `axis`, for a border that is made of the source. They are read in place,
// unless they have another type than T or fewer than `shortest` elements: then each is copied once.
template <class T>
class SourceRows {
 public:
  // The source is dense after `axis` and not empty.
  SourceRows(Step& step, const View& source, int axis, DType dtype, Footprint down, Border border, int64_t shortest)
      : source_(source),
        axis_(axis),
        dtype_(dtype),
        down_(down),
        border_(border),
        length_(source.volume(axis + 1)),
        rows_(step.scratch<const T*>(source.shape[axis] + down.size)) {
    if (source.dtype == dtype && length_ >= shortest) return;
    pitch_ = (length_ + shortest - 1) / shortest * shortest;
    ring_ = step.scratch<T>(down.size * pitch_);
    std::fill_n(ring_, down.size * pitch_, T());
  }

  // The window's rows for output row `y` of a plane. `y` starts at 0 and only grows.
  const T* const* at(int64_t plane, int64_t y) {
    if (y == 0) pixels_ = source_.block(plane, axis_), fetched_ = 0;
    for (; fetched_ < y + down_.size; ++fetched_) {
      const int64_t inside = index_within(fetched_ - down_.anchor, source_.shape[axis_], border_);
      const char* row = pixels_ + inside * source_.strides[axis_];
      prefetch_short_row(source_, axis_, pixels_, inside + kRowsAhead);
      T* copy = ring_ ? ring_ + fetched_ % down_.size * pitch_ : nullptr;
      if (copy) convert_run(copy, dtype_, row, source_.dtype, length_);
      rows_[fetched_] = copy ? copy : reinterpret_cast<const T*>(row);
    }
    return rows_ + y;
  }

 private:
  View source_;
  int axis_;
  DType dtype_;
  Footprint down_;
  Border border_;
  int64_t length_, pitch_ = 0, fetched_ = 0;
  const T** rows_;
  T* ring_ = nullptr;
  const char* pixels_ = nullptr;
};

// What a pass down the columns writes and a pass along the rows reads: aligned rows, with room for their margins.
template <class T>
T* const* work_rows(Step& step, int count, int64_t length, int64_t margin) {
  constexpr int64_t line = 64 / sizeof(T);
  const int64_t before = (margin + line - 1) / line * line, pitch = 2 * before + (length / line + 2) * line;
  T* memory = step.scratch<T>(count * pitch);
  std::fill_n(memory, count * pitch, T());
  T** rows = step.scratch<T*>(count);
  for (int r = 0; r < count; ++r) rows[r] = memory + r * pitch + before;
  return rows;
}

// The rows under a window that slides down `axis`, as type T and with their borders. Each is prepared once.
template <class T>
class PaddedRows {
 public:
  // The source is dense after `axis` and not empty. Kernels may read kSlack bytes past the end of a row.
  PaddedRows(Step& step, const View& source, int axis, DType dtype, Footprint down, Footprint across, Border border,
             T constant)
      : source_(source),
        axis_(axis),
        dtype_(dtype),
        down_(down),
        border_(border),
        constant_(constant),
        channels_(source.volume(axis + 2)),
        length_(source.volume(axis + 1)),
        before_(across.anchor * channels_),
        margins_(step, source.shape[axis + 1], channels_, across.anchor, across.size - 1 - across.anchor, border),
        rows_(step.scratch<T*>(down.size)) {
    const int64_t pitch = ((length_ + (across.size - 1) * channels_) * int64_t(sizeof(T)) + kSlack + 63) / 64 * 64;
    char* memory = step.scratch<char>(pitch * down.size);
    std::memset(memory, 0, pitch * down.size);
    for (int64_t k = 0; k < down.size; ++k) rows_[k] = reinterpret_cast<T*>(memory + k * pitch);
  }

  static constexpr int64_t kSlack = 64;

  // The window's rows for output row `y` of a plane, each from its left border on. `y` starts at 0 and only grows.
  const T* const* at(int64_t plane, int64_t y) {
    if (y == 0) pixels_ = source_.block(plane, axis_), fetched_ = 0;
    for (; fetched_ < y + down_.size; ++fetched_) {
      std::rotate(rows_, rows_ + 1, rows_ + down_.size);
      prepare(rows_[down_.size - 1] + before_, index_within(fetched_ - down_.anchor, source_.shape[axis_], border_));
    }
    return rows_;
  }

 private:
  void prepare(T* row, int64_t y) const {
    prefetch_short_row(source_, axis_, pixels_, y + kRowsAhead);
    if (y < 0) {
      std::fill_n(row, length_, constant_);
    } else if (dtype_ == source_.dtype) {
      std::memcpy(row, pixels_ + y * source_.strides[axis_], length_ * sizeof(T));
    } else {
      convert_run(row, dtype_, pixels_ + y * source_.strides[axis_], source_.dtype, length_);
    }
    margins_.fill(row, constant_);
  }

  View source_;
  int axis_;
  DType dtype_;
  Footprint down_;
  Border border_;
  T constant_;
  int64_t channels_, length_, before_, fetched_ = 0;
  Margins margins_;
  T** rows_;
  const char* pixels_ = nullptr;
};

}  // namespace stoker
