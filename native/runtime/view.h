#pragma once

#include <array>
#include <cstdint>

#include "kernels/dtype.h"

namespace stoker {

constexpr int kMaxAxes = 8;

// One sample's elements, anywhere in memory. Strides are in bytes, and may be negative or zero.
struct View {
  char* data = nullptr;
  DType dtype = DType::u8;
  int ndim = 0;
  std::array<int64_t, kMaxAxes> shape{}, strides{};

  // The number of elements in the axes from `first` to before `last`.
  int64_t volume(int first = 0, int last = kMaxAxes) const {
    int64_t count = 1;
    for (int axis = first; axis < ndim && axis < last; ++axis) count *= shape[axis];
    return count;
  }

  int64_t bytes() const { return volume() * item_size(dtype); }

  // Whether the axes from `first` on form one run of memory.
  bool is_dense(int first = 0) const {
    int64_t expected = item_size(dtype);
    for (int axis = ndim - 1; axis >= first; expected *= shape[axis--])
      if (shape[axis] != 1 && strides[axis] != expected) return false;
    return true;
  }

  // The same shape, densely at `memory`.
  View dense_at(char* memory) const {
    View dense = *this;
    dense.data = memory;
    int64_t stride = item_size(dtype);
    for (int axis = ndim - 1; axis >= 0; stride *= shape[axis--]) dense.strides[axis] = stride;
    return dense;
  }

  View as_type(DType type) const {
    View other = *this;
    other.dtype = type;
    return other;
  }

  View slice(int axis, int64_t start, int64_t length, int64_t step = 1) const {
    View part = *this;
    part.data += start * strides[axis];
    part.shape[axis] = length;
    part.strides[axis] *= step;
    return part;
  }

  // The start of the `index`-th block when the axes before `last` are counted through in order.
  char* block(int64_t index, int last) const {
    char* at = data;
    for (int axis = last - 1; axis >= 0; index /= shape[axis--]) at += index % shape[axis] * strides[axis];
    return at;
  }
};

// For reads that the hardware prefetcher misses, such as those of short or reversed rows.
inline void prefetch(const void* start, int64_t bytes) {
  for (int64_t at = 0; at < bytes; at += 64) __builtin_prefetch(reinterpret_cast<const void*>(intptr_t(start) + at));
}

// The views have one shape and type, and do not overlap.
void copy_elements(const View& target, const View& source);

// Converts a run of elements, rounding half away from zero and saturating.
void convert_run(void* target, DType target_type, const void* source, DType source_type, int64_t count);

}  // namespace stoker
