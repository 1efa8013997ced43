// Writes results that are too large to stay in cache.
//
// Stores go past the caches, which saves reading the target first. The work also alternates between several parts of a
// result: a core prefetches only so far ahead in one run of memory, but follows several runs at once.
#pragma once

#include <algorithm>

#include "runtime/view.h"

namespace stoker {

// With larger pieces the prefetcher runs dry, and with smaller ones the calls for each piece count.
constexpr int64_t kPieceBytes = 1024;

// Whether a batch of such samples has left the caches before anyone reads it, and a sample repays its fence.
constexpr bool is_worth_streaming(int64_t sample_bytes, int64_t rows) {
  return sample_bytes >= 16 * kPieceBytes && sample_bytes >= (int64_t{8} << 20) / rows;
}

// Calls `visit(start, count)` for pieces of at most `piece` bytes, a multiple of 64, that cover the target once. They
// share no cache line, and alternate between its quarters.
template <class Visit>
void for_each_piece(const char* target, int64_t bytes, int64_t piece, Visit visit) {
  constexpr int64_t kParts = 4;
  const int64_t head = std::min<int64_t>(bytes, -uintptr_t(target) % 64);
  // An odd number of pieces keeps the parts from competing for the same sets of the cache.
  const int64_t part = ((bytes - head + kParts * piece - 1) / (kParts * piece) | 1) * piece;
  if (head) visit(0, head);
  for (int64_t first = head; first < head + part; first += piece)
    for (int64_t start = first; start < bytes; start += part) visit(start, std::min(piece, bytes - start));
}

// copy_elements for a dense target that is worth streaming. Other threads see the bytes after a full fence.
void stream_elements(const View& target, const View& source);

}  // namespace stoker
