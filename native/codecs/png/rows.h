// From the stream's filtered rows to plain ones, a band at a time, so that they stay in the processor's cache.
#pragma once

#include "codecs/png/inflater.h"

namespace stoker::png {

// A whole image, or one of the seven that an interlaced file divides it into.
struct Pass {
  int64_t height, width;
  int64_t first_row, end_row, end_column;  // of what is wanted; the columns to its left are needed too
};

class RowReader {
 public:
  // Receives `count` rows, of which the first is the pass's row `y`.
  using Sink = std::function<void(int64_t y, int64_t count, const uint8_t* rows, int64_t stride)>;

  // It serves passes that want no column from `end_column` on.
  RowReader(const Layout& layout, int64_t end_column, Inflater& inflater, const codecs::Allocate& allocate);

  // Reads the pass's first `count` rows, and gives `sink` those that are wanted. False if the stream fails to give
  // them all, or has an unknown filter.
  bool read(const Pass& pass, int64_t count, const Sink& sink);
  bool has_unknown_filter() const { return has_unknown_filter_; }

 private:
  void unfilter_band(const Pass& pass, int64_t y, int64_t count, const Sink& sink);
  bool prefers_diagonal(const uint8_t* filters, int64_t count) const;

  const Layout& layout_;
  Inflater& inflater_;
  int64_t band_rows_;
  uint8_t *band_, *above_, *diagonal_rows_ = nullptr;
  int64_t stride_ = 0, wanted_bytes_ = 0;  // of the present pass's rows
  bool has_unknown_filter_ = false;
};

}  // namespace stoker::png
