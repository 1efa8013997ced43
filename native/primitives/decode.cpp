#include <algorithm>
#include <limits>
#include <utility>

#include "codecs/codec.h"
#include "codecs/content_store.h"
#include "codecs/tiles.h"
#include "runtime/primitive.h"

namespace stoker::primitives {
namespace {

// Makes white an integer type's maximum, or 1.0.
void rescale(const View& output, const View& samples) {
  visit_type(output.dtype, [&]<class T>(T) {
    if constexpr (std::is_arithmetic_v<T>) {
      constexpr double kWhite = std::is_integral_v<T> ? double(std::numeric_limits<T>::max()) : 1;
      const auto scale = [](double level, double white) {
        return T(level * kWhite / white + (std::is_integral_v<T> ? 0.5 : 0));
      };
      T* target = reinterpret_cast<T*>(output.data);
      if (samples.dtype == DType::u16) {
        const auto* deep = reinterpret_cast<const uint16_t*>(samples.data);
        std::transform(deep, deep + samples.volume(), target, [&](uint16_t level) { return scale(level, 65535); });
      } else {
        T table[256];
        for (int level = 0; level < 256; ++level) table[level] = scale(level, 255);
        std::transform(samples.data, samples.data + samples.volume(), target,
                       [&](char level) { return table[uint8_t(level)]; });
      }
    } else {
      expect(false, "a type that images are decoded to");
    }
  });
}

// A window of the cached image. On a miss it decodes and caches the whole image, or returns nothing if the cache is
// full.
std::optional<codecs::Pixels> decode_through_cache(ContentStore& cache, std::span<const uint8_t> file,
                                                   const codecs::Request& window, int64_t height, int64_t width,
                                                   int64_t channels, const codecs::Allocate& allocate) {
  const auto header = codecs::read_header(file);
  expect(header.has_value(), "a file of a native format");
  const int64_t pixel_bytes = channels * header->sample_bytes, row_bytes = width * pixel_bytes;
  const int variant = window.allow_truncated * 128 + window.reduction * 8 + int(window.color) * 2 + window.fast_idct;
  const uint64_t key = fingerprint(file, variant);
  const auto inside = [&](codecs::Pixels image) {
    image.data += window.y * image.row_stride + window.x * pixel_bytes;
    return image;
  };
  const auto found = cache.find(key);
  const bool hit = found && std::ssize(*found) == height * row_bytes;
  cache.count_lookup(hit);
  if (hit) return inside({const_cast<uint8_t*>(found->data()), row_bytes, 0, header->sample_bytes});
  if (!cache.has_room(height * row_bytes)) return std::nullopt;

  codecs::Request whole = window;
  whole.y = whole.x = 0, whole.height = int(height), whole.width = int(width);
  const codecs::Pixels image = codecs::decode(file, whole, allocate);
  // A hit would lose the warning.
  if (!image.warning) {
    cache.insert(key, height * row_bytes, [&](uint8_t* target) {
      for (int64_t y = 0; y < height; ++y)
        std::copy_n(image.data + y * image.row_stride, row_bytes, target + y * row_bytes);
    });
  }
  return inside(image);
}

}  // namespace

STOKER_PRIMITIVE(decode, int64_t address, int64_t size, int64_t orientation, std::array<int64_t, 2> extent,
                 std::array<int64_t, 2> start, codecs::Color color, bool fast_idct, int64_t cache, int reduction,
                 int64_t tiles, bool allow_truncated) {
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
  const codecs::Request request{int(upside_down ? height - y - rows : y),
                                int(mirrored ? width - x - columns : x),
                                int(rows),
                                int(columns),
                                color,
                                fast_idct,
                                reduction,
                                allow_truncated};
  const std::span file(reinterpret_cast<const uint8_t*>(bytes), size_t(size));
  Buffer memory;
  const codecs::Allocate allocate = [&](size_t count) {
    uint8_t* data = step.scratch<uint8_t>(int64_t(count));
    memory = step.latest_scratch();
    return data;
  };
  const auto cached =
      store ? decode_through_cache(*store, file, request, height, width, view.shape[2], allocate) : std::nullopt;
  const auto decode_window = [&](const codecs::Request& window) {
    const codecs::Pixels decoded = codecs::decode(file, window, allocate);
    if (decoded.warning) step.warn(decoded.warning);
    return codecs::Tile{window, decoded, memory};
  };
  const auto allocate_tile = [&](int64_t count) { return allocate(size_t(count)), memory; };
  auto* kept = reinterpret_cast<codecs::TileCache*>(tiles);
  const codecs::Tile tile =
      cached ? codecs::Tile{request, *cached, memory}
      : kept ? kept->read(request, int(height), int(width), int(view.shape[2]), decode_window, allocate_tile)
             : decode_window(request);
  const codecs::Pixels pixels = tile.pixels;
  if (cached && pixels.warning) step.warn(pixels.warning);
  const DType dtype = std::exchange(view.dtype, pixels.sample_bytes == 2 ? DType::u16 : DType::u8);
  view.data = reinterpret_cast<char*>(pixels.data);
  view.strides = {pixels.row_stride, view.shape[2] * pixels.sample_bytes, pixels.sample_bytes};
  if (upside_down) view = view.slice(0, rows - 1, rows, -1);
  if (mirrored) view = view.slice(1, columns - 1, columns, -1);
  if (transposed) std::swap(view.shape[0], view.shape[1]), std::swap(view.strides[0], view.strides[1]);
  if (view.dtype == dtype) return step.alias(view, tile.memory);
  const View samples = step.dense(view);
  if (color != codecs::Color::indices) return rescale(step.output(), samples);
  convert_run(step.output().data, dtype, samples.data, samples.dtype, samples.volume());
}

}  // namespace stoker::primitives
