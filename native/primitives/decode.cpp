#include <algorithm>
#include <limits>
#include <utility>

#include "codecs/jpeg/jpeg.h"
#include "codecs/jpeg/seek_index.h"
#include "codecs/jpeg/tiles.h"
#include "runtime/primitive.h"

namespace stoker::primitives {
namespace {

// Scales bytes so that 255 becomes an integer type's maximum, or 1.0.
void widen(const View& output, const View& bytes) {
  visit_type(output.dtype, [&]<class T>(T) {
    if constexpr (std::is_arithmetic_v<T>) {
      const double white = std::is_integral_v<T> ? double(std::numeric_limits<T>::max()) : 1;
      double levels[256];
      for (int level = 0; level < 256; ++level) levels[level] = level * white / 255;
      T table[256];
      convert_run(table, output.dtype, levels, DType::f64, 256);
      std::transform(bytes.data, bytes.data + bytes.volume(), reinterpret_cast<T*>(output.data),
                     [&](char level) { return table[uint8_t(level)]; });
    } else {
      expect(false, "a type that images are decoded to");
    }
  });
}

// A window of the cached image. On a miss it decodes and caches the whole image, or returns nothing if the cache is
// full.
std::optional<jpeg::Pixels> decode_through_cache(ContentStore& cache, std::span<const uint8_t> file,
                                                 const jpeg::Request& window, int64_t height, int64_t width,
                                                 int64_t channels, const jpeg::Allocate& allocate) {
  const int64_t row_bytes = width * channels;
  const uint64_t key = fingerprint(file, window.reduction * 8 + int(window.color) * 2 + window.fast_idct);
  const auto inside = [&](const uint8_t* image, int64_t stride) {
    return jpeg::Pixels{const_cast<uint8_t*>(image) + window.y * stride + window.x * channels, stride};
  };
  const auto found = cache.find(key);
  const bool hit = found && std::ssize(*found) == height * row_bytes;
  cache.count_lookup(hit);
  if (hit) return inside(found->data(), row_bytes);
  if (!cache.has_room(height * row_bytes)) return std::nullopt;

  jpeg::Request whole = window;
  whole.y = whole.x = 0, whole.height = int(height), whole.width = int(width);
  const jpeg::Pixels image = jpeg::decode(file, whole, jpeg::process_seek_index(), allocate);
  cache.insert(key, height * row_bytes, [&](uint8_t* target) {
    for (int64_t y = 0; y < height; ++y)
      std::copy_n(image.data + y * image.row_stride, row_bytes, target + y * row_bytes);
  });
  return inside(image.data, image.row_stride);
}

}  // namespace

STOKER_PRIMITIVE(decode, int64_t address, int64_t size, int64_t orientation, std::array<int64_t, 2> extent,
                 std::array<int64_t, 2> start, jpeg::Color color, bool fast_idct, int64_t cache, int reduction,
                 int64_t tiles) {
  char* bytes = reinterpret_cast<char*>(address);
  auto* store = reinterpret_cast<ContentStore*>(cache);
  int64_t height = extent[0], width = extent[1], y = start[0], x = start[1];

  View view = step.expected();
  expect(y >= 0 && x >= 0 && y + view.shape[0] <= height && x + view.shape[1] <= width, "a window inside the image");
  if (orientation == 0) {
    View whole = view;
    whole.shape[0] = height, whole.shape[1] = width;
    expect(whole.bytes() == size, "pixels of the declared shape");
    return step.alias(whole.dense_at(bytes).slice(0, y, view.shape[0]).slice(1, x, view.shape[1]));
  }

  // Decode the window where it lies in the stored image, and turn it upright through the strides alone.
  const bool transposed = orientation >= 5;
  const bool upside_down = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const bool mirrored = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  if (transposed) std::swap(height, width), std::swap(y, x), std::swap(view.shape[0], view.shape[1]);
  const int64_t rows = view.shape[0], columns = view.shape[1];
  const jpeg::Request request{int(upside_down ? height - y - rows : y),
                              int(mirrored ? width - x - columns : x),
                              int(rows),
                              int(columns),
                              color,
                              fast_idct,
                              reduction};
  const std::span file(reinterpret_cast<const uint8_t*>(bytes), size_t(size));
  Buffer memory;
  const jpeg::Allocate allocate = [&](size_t count) {
    uint8_t* data = step.scratch<uint8_t>(int64_t(count));
    memory = step.latest_scratch();
    return data;
  };
  const auto cached =
      store ? decode_through_cache(*store, file, request, height, width, view.shape[2], allocate) : std::nullopt;
  const auto decode_window = [&](const jpeg::Request& window) {
    const jpeg::Pixels decoded = jpeg::decode(file, window, jpeg::process_seek_index(), allocate);
    return jpeg::Tile{window, decoded, memory};
  };
  const auto allocate_tile = [&](int64_t count) { return allocate(size_t(count)), memory; };
  auto* kept = reinterpret_cast<jpeg::TileCache*>(tiles);
  const jpeg::Tile tile =
      cached ? jpeg::Tile{request, *cached, memory}
      : kept ? kept->read(request, int(height), int(width), int(view.shape[2]), decode_window, allocate_tile)
             : decode_window(request);
  const jpeg::Pixels pixels = tile.pixels;
  view.data = reinterpret_cast<char*>(pixels.data);
  view.strides = {pixels.row_stride, view.shape[2], 1};
  if (upside_down) view = view.slice(0, rows - 1, rows, -1);
  if (mirrored) view = view.slice(1, columns - 1, columns, -1);
  if (transposed) std::swap(view.shape[0], view.shape[1]), std::swap(view.strides[0], view.strides[1]);
  if (view.dtype == DType::u8) return step.alias(view, tile.memory);
  widen(step.output(), step.dense(view.as_type(DType::u8)));
}

}  // namespace stoker::primitives
