#include "codecs/jpeg/window_decoder.h"

#include <algorithm>
#include <new>

namespace stoker::jpeg {
namespace {

// Coefficients are decoded for a band of rows at a time, which stays in the cache. Lanes need more runs to be busy.
constexpr uint32_t kBlocksForCursors = 2048, kBlocksForLanes = 5120;
// With fewer runs, most lanes are idle, and cursors are faster.
constexpr uint32_t kMinRunsForLanes = 8;
// Before and after each run, for what the kernel writes there.
constexpr uint32_t kGap = DCTSIZE2;

uint32_t divide_up(uint64_t a, uint32_t b) { return uint32_t((a + b - 1) / b); }

}  // namespace

WindowDecoder::WindowDecoder(const McuWindow& window, Scan& scan, SeekTable seek_table, const Allocate& allocate)
    : window_(window),
      scan_(scan),
      seek_table_(seek_table),
      interval_(std::min(Scan::interval_of(seek_table), scan.mcu_count)),
      width_(window.right - window.left),
      mcu_size_(scan.blocks_in_mcu * DCTSIZE2) {
  const uint32_t across = scan.mcus_per_row, height = window.bottom - window.top;
  const uint32_t spacing = scan.restart_interval ? std::min(interval_, scan.restart_interval) : interval_;
  const uint64_t expected_runs = uint64_t{height} * std::min(width_ + spacing, across) / spacing;
  if (!scan.lane_codes || expected_runs < kMinRunsForLanes)
    cursors_ = new (allocate_array<Cursors>(allocate)) Cursors(scan, scan.build_tables(allocate));

  const uint64_t expected_blocks = uint64_t{height} * std::min(width_ + spacing / 2, across) * scan.blocks_in_mcu;
  band_height_ = divide_up(height, divide_up(expected_blocks, cursors_ ? kBlocksForCursors : kBlocksForLanes));
  const size_t most_mcus = size_t{band_height_} * std::min(width_ + spacing, across) + spacing;
  const size_t most_runs = size_t{band_height_} * std::min(2 * (width_ / spacing) + 3, width_);
  band_ = allocate_lines<JCOEF>(allocate, most_mcus * mcu_size_ + (most_runs + 1) * kGap);
  runs_ = allocate_array<Run>(allocate, most_runs + 1);
  order_ = allocate_array<uint64_t>(allocate, most_runs);
  block_runs_ = allocate_array<BlockRun>(allocate, most_runs);
  mcus_ = allocate_array<const JCOEF*>(allocate, width_);
  rewind();

  const uint32_t last_interval = ((window.bottom - 1) * across + window.right - 1) / interval_;
  const bool to_the_end = last_interval == (scan.mcu_count - 1) / interval_;
  scan.unstuff(to_the_end ? UINT64_MAX : scan.entry_point(seek_table, last_interval + 1).bit);
}

// The run that the MCU is in, up to the next place where one can start.
WindowDecoder::Run WindowDecoder::make_run(uint32_t mcu) const {
  const uint32_t number = mcu / interval_, first = number * interval_;
  const uint32_t end = std::min(first + interval_, scan_.mcu_count);
  Run run{first, end, 0, scan_.entry_point(seek_table_, number), 0};
  const uint64_t end_bit = end < scan_.mcu_count ? scan_.entry_point(seek_table_, number + 1).bit : scan_.bit_count();
  run.bits = uint32_t(end_bit - run.state.bit) / (end - first);
  if (const uint32_t length = scan_.restart_interval) {
    const uint32_t restart = mcu / length;
    if (restart * length > first) run.first = restart * length, run.state = {scan_.restart_bit(restart), {}};
    run.end = std::min(end, (restart + 1) * length);
  }
  return run;
}

void WindowDecoder::decode_band() {
  band_bottom_ = std::min(row_ + band_height_, window_.bottom);
  Run* end = runs_;
  for (uint32_t row = row_, reach = 0; row < band_bottom_; ++row) {
    const uint32_t row_end = row * scan_.mcus_per_row + window_.right;
    for (uint32_t mcu = row_end - width_; mcu < row_end;) {
      if (mcu >= reach) *end = make_run(mcu), reach = end++->end;
      mcu = end[-1].end = std::min(reach, row_end);
    }
  }
  end->first = UINT32_MAX;
  next_run_ = runs_;

  const std::span runs(runs_, end);
  uint32_t size = kGap;
  for (Run& run : runs) {
    run.offset = size;
    size += (run.end - run.first) * mcu_size_ + kGap;
  }
  std::fill_n(band_, size, 0);

  // The longest runs go first, so that all streams finish together.
  for (const Run& run : runs) order_[&run - runs_] = uint64_t{run.bits * (run.end - run.first)} << 32 | (&run - runs_);
  std::sort(order_, order_ + runs.size(), std::greater());
  const std::span block_runs(block_runs_, runs.size());
  for (size_t i = 0; i < runs.size(); ++i) {
    const Run& run = runs[uint32_t(order_[i])];
    block_runs[i] = {run.state.bit, run.offset, run.offset + (run.end - run.first) * mcu_size_, 0};
  }
  if (cursors_) return cursors_->decode_runs(band_, block_runs);
  scan_.kernels.decode_runs(band_, *scan_.lane_codes, scan_.data(), uint32_t(scan_.bit_count()), block_runs);
}

void WindowDecoder::add_predictors(const Run& run) {
  JCOEF* const first = band_ + run.offset;
  const JCOEF* const end = first + (run.end - run.first) * mcu_size_;
  for (int from = 0, to = 1; from < scan_.blocks_in_mcu; from = to++) {
    const int component = scan_.blocks[from].component;
    while (to < scan_.blocks_in_mcu && scan_.blocks[to].component == component) ++to;
    uint16_t predictor = run.state.predictors[component];
    for (JCOEF* mcu = first; mcu < end; mcu += mcu_size_) {
      for (int i = from; i < to; ++i) mcu[i * DCTSIZE2] = JCOEF(predictor += mcu[i * DCTSIZE2]);
    }
  }
}

const JCOEF* const* WindowDecoder::decode_row() {
  if (row_ == band_bottom_) decode_band();
  const uint32_t first = row_++ * scan_.mcus_per_row + window_.left;
  for (uint32_t column = 0; column < width_;) {
    if (next_run_->first <= first + column) add_predictors(*next_run_++);
    const Run& run = next_run_[-1];
    for (const uint32_t end = std::min(run.end - first, width_); column < end; ++column)
      mcus_[column] = band_ + run.offset + (first + column - run.first) * mcu_size_;
  }
  return mcus_;
}

}  // namespace stoker::jpeg
