// Compares the camera kernels of every supported instruction set with the portable ones.

#include "kernels/camera.h"
#include "row_comparison.h"

namespace {

using namespace stoker;

constexpr int64_t kCounts[] = {1, 2, 8, 31, 32, 33, 301};

template <class T, DemosaicRow<T> CameraKernels::* kKernel>
Results run_demosaic() {
  std::mt19937 random(1);
  Results results;
  for (const int64_t width : kCounts)
    for (int kind = 0; kind < 12; ++kind) {
      std::vector<T> rgb(3 * width);
      const MosaicRow row{bool(kind & 1), bool(kind & 2), Green(kind / 4)};
      (camera_kernels().*kKernel)(rgb.data(), Rows<T>(random, 5, width + 4).starts.data(), row, width);
      keep(results, rgb);
    }
  return results;
}

Results run_jpeg_steps() {
  std::mt19937 random(2);
  Results results;
  const CameraKernels& kernel = camera_kernels();
  for (const int64_t count : kCounts) {
    const int64_t width = 8 * count;
    auto rgb = noise<uint8_t>(random, 3 * width), blocks = noise<uint8_t>(random, 8 * width);
    const Rows<uint8_t> planes(random, 3, width), small(random, 2, count + 2);
    kernel.to_rgb(rgb.data(), planes.starts[0], planes.starts[1], planes.starts[2], count % 2, width);
    kernel.to_ycbcr(planes.starts[0], planes.starts[1], planes.starts[2], rgb.data(), count % 2, width);
    keep(results, rgb);
    for (const auto& plane : planes.rows) keep(results, plane);

    auto steps = noise<uint8_t>(random, 64);
    for (uint8_t& step : steps) step = uint8_t(step % 40 + 1);
    kernel.requantize(blocks.data(), width, steps.data(), width);
    keep(results, blocks);

    std::vector<uint8_t> doubled(2 * count), halved(count);
    kernel.enlarge(doubled.data(), small.starts[0] + 1, small.starts[1] + 1, count);
    kernel.halve(halved.data(), doubled.data(), planes.starts[0], count);
    keep(results, doubled);
    keep(results, halved);
  }
  return results;
}

constexpr Case kCases[] = {
    {"demosaic bytes", run_demosaic<uint8_t, &CameraKernels::demosaic_bytes>},
    {"demosaic words", run_demosaic<uint16_t, &CameraKernels::demosaic_words>},
    {"JPEG", run_jpeg_steps},
};

}  // namespace

int main() { return compare(kCases); }
