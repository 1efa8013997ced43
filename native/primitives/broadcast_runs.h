// Walks a dense tensor together with a smaller one that broadcasts to it: its tables, or its totals.
#pragma once

#include "runtime/primitive.h"

namespace stoker::primitives {

// `source`, with its axes of extent 1 and its missing leading axes repeated to the shape of `target`.
inline View broadcast_to(const View& source, const View& target) {
  expect(source.ndim <= target.ndim, "an operand with no more axes than the result");
  View view = target.as_type(source.dtype);
  view.data = source.data;
  for (int axis = target.ndim - 1, from = source.ndim - 1; axis >= 0; --axis, --from) {
    const bool repeated = from < 0 || source.shape[from] == 1;
    expect(repeated || source.shape[from] == target.shape[axis], "operands that broadcast");
    view.strides[axis] = repeated ? 0 : source.strides[from];
  }
  return view;
}

// A run is `length` pixels of `channels` elements, and has one entry of the smaller tensor for each channel. A group
// is `blocks` runs that follow one another in both tensors.
class Runs {
 public:
  // Of `small`, only the extents of the first `axes` axes matter.
  Runs(const View& large, View small, int axes) {
    expect(axes >= 0 && axes <= small.ndim, "a table with an axis for its entries");
    small.ndim = axes;
    entries_ = broadcast_to(small.as_type(DType::u8).dense_at(nullptr), large);
    outer_ = large.ndim;
    channels = take_axes(true);
    length = take_axes(false);
    blocks = take_axes(true);
  }

  // Calls `visit(element, entry)` with the positions at which each group starts in the two tensors.
  template <class Visit>
  void for_each_group(Visit visit) const {
    const int64_t size = blocks * length * channels, groups = size ? entries_.volume(0, outer_) : 0;
    for (int64_t group = 0; group < groups; ++group) {
      int64_t entry = 0, rest = group;
      for (int axis = outer_ - 1; axis >= 0; rest /= entries_.shape[axis--])
        entry += rest % entries_.shape[axis] * entries_.strides[axis];
      visit(group * size, entry);
    }
  }

  template <class Visit>
  void for_each_run(Visit visit) const {
    for_each_group([&](int64_t element, int64_t entry) {
      for (int64_t block = 0; block < blocks; ++block)
        visit(element + block * length * channels, entry + block * channels);
    });
  }

  int64_t blocks, length, channels;

 private:
  int64_t take_axes(bool varying) {
    int64_t count = 1;
    while (outer_ > 0 && (entries_.shape[outer_ - 1] == 1 || (entries_.strides[outer_ - 1] != 0) == varying))
      count *= entries_.shape[--outer_];
    return count;
  }

  View entries_;
  int outer_;
};

}  // namespace stoker::primitives
