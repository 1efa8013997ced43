// The windows of one image that have been decoded, so that further views of the image decode only what is new.
#pragma once

#include <functional>
#include <mutex>
#include <vector>

#include "codecs/codec.h"
#include "runtime/buffers.h"

namespace stoker::codecs {

struct Tile {
  Request window;
  Pixels pixels;
  Buffer memory;
};

// Safe from any thread. All requests must be for the same file, and differ only in their windows. Samples
// are bytes.
class TileCache {
 public:
  using Decode = std::function<Tile(const Request&)>;

  // A window of an image of this size. It must not be written to.
  Tile read(const Request& window, int height, int width, int channels, const Decode& decode,
            const std::function<Buffer(int64_t)>& allocate);

  // How many pixels `decode` has been asked for.
  int64_t decoded_pixels() const { return decoded_pixels_; }

 private:
  std::mutex mutex_;
  std::vector<Tile> tiles_;
  int64_t decoded_pixels_ = 0;
};

}  // namespace stoker::codecs
