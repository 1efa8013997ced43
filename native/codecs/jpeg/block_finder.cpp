#include "codecs/jpeg/block_finder.h"

#include <algorithm>

namespace stoker::jpeg {
namespace {

constexpr uint32_t kMinPartBits = 8 * 256, kMaxPartBits = 8 * 8192;
// A search goes on into the next one's part, while that falls into step.
constexpr uint32_t kOverlapBits = 8 * 256;
// A search through blocks that are shorter than this stops early.
constexpr uint32_t kShortBlockBits = 12;

// So that every lane has a part in each round of searches.
uint32_t choose_part_bits(const Scan& scan) {
  const uint64_t bits = scan.bit_count(), rounds = bits / (kJpegLanes * kMaxPartBits) + 1;
  return std::max(uint32_t(bits / (rounds * kJpegLanes) + 1), kMinPartBits);
}

}  // namespace

BlockFinder::BlockFinder(const Scan& scan, const Allocate& allocate)
    : scan_(scan),
      blocks_(scan.blocks_in_mcu),
      part_bits_(choose_part_bits(scan)),
      room_((part_bits_ + kOverlapBits) / kShortBlockBits),
      starts_(scan.lane_codes ? allocate_array<uint32_t>(allocate, size_t{room_} * kJpegLanes) : nullptr) {}

bool BlockFinder::catch_up(uint32_t bit) {
  if (!starts_) return false;
  do {
    const uint32_t from = left_ ? std::max(bit, searches_[next_search_ - 1].valid_from) : 0;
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
  next_ = starts_ + next_search_ * room_;
  left_ = searches_[next_search_++].count;
  return true;
}

// No part crosses a restart marker, since the bits before one are padding.
void BlockFinder::run_searches() {
  for (BlockSearch& search : searches_) {
    while (restart_ < scan_.restart_count() && next_bit_ >= scan_.restart_bit(restart_ + 1)) ++restart_;
    const uint32_t left = scan_.restart_bit(restart_ + 1) - next_bit_,
                   length = std::min(left, part_bits_ + kOverlapBits);
    search = {next_bit_, next_bit_ + length, 0, 0};
    next_bit_ += length == left ? left : part_bits_;
  }
  scan_.kernels.codes->find_blocks(starts_, room_, *scan_.lane_codes, scan_.data(), searches_);
}

}  // namespace stoker::jpeg
