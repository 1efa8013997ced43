#include "codecs/tiles.h"

#include <algorithm>
#include <cstring>

namespace stoker::codecs {
namespace {

int64_t area_of(const Request& window) { return int64_t{window.height} * window.width; }

Request with_bounds(Request window, int top, int left, int bottom, int right) {
  window.y = top, window.x = left, window.height = std::max(bottom - top, 0), window.width = std::max(right - left, 0);
  return window;
}

Request intersect(const Request& a, const Request& b) {
  return with_bounds(a, std::max(a.y, b.y), std::max(a.x, b.x), std::min(a.y + a.height, b.y + b.height),
                     std::min(a.x + a.width, b.x + b.width));
}

// What remains of the pieces outside the hole.
std::vector<Request> subtract(const std::vector<Request>& pieces, const Request& hole) {
  std::vector<Request> rest;
  for (const Request& piece : pieces) {
    const Request cut = intersect(piece, hole);
    if (area_of(cut) == 0) {
      rest.push_back(piece);
      continue;
    }
    const int bottom = piece.y + piece.height, right = piece.x + piece.width, cut_bottom = cut.y + cut.height;
    for (const Request& side :
         {with_bounds(piece, piece.y, piece.x, cut.y, right), with_bounds(piece, cut_bottom, piece.x, bottom, right),
          with_bounds(piece, cut.y, piece.x, cut_bottom, cut.x),
          with_bounds(piece, cut.y, cut.x + cut.width, cut_bottom, right)}) {
      if (area_of(side) > 0) rest.push_back(side);
    }
  }
  return rest;
}

// In pixels. A decode rounds its window out to whole blocks, and first sets up its tables.
int64_t estimate_cost(const Request& window) {
  constexpr int64_t kRim = 16, kSetup = 8192;
  return (window.height + kRim) * (window.width + kRim) + kSetup;
}

Tile crop(const Tile& tile, const Request& window, int channels) {
  const auto offset = (window.y - tile.window.y) * tile.pixels.row_stride + (window.x - tile.window.x) * channels;
  return {window, {tile.pixels.data + offset, tile.pixels.row_stride}, tile.memory};
}

void copy_overlap(const Tile& source, const Tile& target, int channels) {
  const Request overlap = intersect(target.window, source.window);
  if (area_of(overlap) == 0) return;
  const Pixels from = crop(source, overlap, channels).pixels, to = crop(target, overlap, channels).pixels;
  for (int y = 0; y < overlap.height; ++y)
    std::memcpy(to.data + y * to.row_stride, from.data + y * from.row_stride, size_t(overlap.width) * channels);
}

}  // namespace

Tile TileCache::read(const Request& window, int height, int width, int channels, const Decode& decode,
                     const std::function<Buffer(int64_t)>& allocate) {
  const std::lock_guard lock(mutex_);
  int64_t kept = 0;
  for (const Tile& tile : tiles_) {
    if (area_of(intersect(window, tile.window)) == area_of(window)) return crop(tile, window, channels);
    kept += area_of(tile.window);
  }
  // One tile of the whole image replaces tiles that would take much more memory than it.
  const Request whole = with_bounds(window, 0, 0, height, width);
  const Request wanted = kept > area_of(whole) ? whole : window;

  std::vector<Request> missing{wanted};
  for (const Tile& tile : tiles_) missing = subtract(missing, tile.window);
  int64_t cost = 0;
  for (const Request& piece : missing) cost += estimate_cost(piece);
  const auto decode_counted = [&](const Request& piece) {
    decoded_pixels_ += area_of(piece);
    return decode(piece);
  };

  Tile result;
  if (cost >= estimate_cost(wanted)) {
    result = decode_counted(wanted);
  } else {
    const Buffer memory = allocate(area_of(wanted) * channels);
    result = {wanted, {reinterpret_cast<uint8_t*>(memory.get()), std::ptrdiff_t{wanted.width} * channels}, memory};
    for (const Tile& tile : tiles_) copy_overlap(tile, result, channels);
    for (const Request& piece : missing) copy_overlap(decode_counted(piece), result, channels);
  }
  std::erase_if(tiles_,
                [&](const Tile& tile) { return area_of(intersect(wanted, tile.window)) == area_of(tile.window); });
  tiles_.push_back(result);
  return crop(result, window, channels);
}

}  // namespace stoker::codecs
