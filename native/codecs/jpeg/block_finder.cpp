#include "codecs/jpeg/block_finder.h"

#include <algorithm>

#include "codecs/jpeg/lane_codes.h"

namespace stoker::jpeg {
namespace {

constexpr uint32_t kMinPartBits = 8 * 256, kMaxPartBits = 8 * 8192;
// A search goes on into the next one's part, while that falls into step.
constexpr uint32_t kOverlapBits = 8 * 128;
// A search through blocks that are shorter than this stops early.
constexpr uint32_t kShortBlockBits = 12;

// So that every lane has a part in each round of searches.
uint32_t choose_part_bits(const Scan& scan) {
  const uint64_t bits = scan.bit_count(), rounds = bits / (kJpegLanes * kMaxPartBits) + 1;
  return std::max(uint32_t(bits / (rounds * kJpegLanes) + 1), kMinPartBits);
}

}  // namespace

BlockFinder::BlockFinder(const Scan& scan, const Scan::Tables* tables, const Allocate& allocate)
    : scan_(scan),
      codes_(scan.lane_codes ? group_symbols(*scan.lane_codes, std::span(tables, scan.blocks_in_mcu), allocate)
                             : nullptr),
      blocks_(scan.blocks_in_mcu),
      part_bits_(choose_part_bits(scan)),
      room_((part_bits_ + kOverlapBits) / kShortBlockBits),
      starts_(scan.lane_codes ? allocate_array<uint32_t>(allocate, 1 + room_ * kJpegLanes) : nullptr) {}

bool BlockFinder::catch_up(uint32_t bit) {
  if (!starts_) return false;
  do {
    const uint32_t from = left_ ? std::max(bit, searches_.valid_from[next_search_ - 1]) : 0;
    while (left_ > blocks_ && *next_ < from) left_ -= blocks_, next_ += blocks_;
    if (left_ > blocks_) return *next_ == bit;
  } while (open_next_search());
  return false;
}

bool BlockFinder::open_next_search() {
  left_ = 0;
  if (next_search_ == kJpegLanes) {
    if (next_bit_ >= scan_.bit_count()) return false;
    run_searches();
    next_search_ = 0;
  }
  next_ = starts_ + 1 + next_search_ * room_;
  left_ = uint32_t(starts_ + searches_.slots[next_search_++] - next_);
  return true;
}

// No part crosses a restart marker, since the bits before one are padding.
void BlockFinder::run_searches() {
  searches_.room = room_;
  for (int i = 0; i < kJpegLanes; ++i) {
    while (restart_ < scan_.restart_count() && next_bit_ >= scan_.restart_bit(restart_ + 1)) ++restart_;
    const uint32_t left = scan_.restart_bit(restart_ + 1) - next_bit_,
                   length = std::min(left, part_bits_ + kOverlapBits);
    searches_.bits[i] = next_bit_, searches_.end_bits[i] = next_bit_ + length, searches_.slots[i] = 1 + i * room_;
    next_bit_ += length == left ? left : part_bits_;
  }
  scan_.kernels.find_blocks(starts_, *codes_, scan_.data(), searches_);
}

}  // namespace stoker::jpeg
