#include <algorithm>

#include "codecs/webp/round_trip.h"
#include "runtime/primitive.h"

namespace stoker::primitives {

STOKER_PRIMITIVE(webp_round_trip, const View& source, int64_t quality) {
  const View& output = step.output();
  const int axis = output.ndim - 3;
  expect(axis >= 0 && output.shape[axis + 2] == 3 && source.shape == output.shape, "the source's BGR shape");
  expect(source.dtype == DType::u8 && output.dtype == DType::u8, "uint8");
  const View image = step.dense(source, axis);
  for (int64_t frame = 0, frames = output.volume(0, axis); frame < frames; ++frame)
    webp::round_trip(reinterpret_cast<uint8_t*>(output.block(frame, axis)),
                     reinterpret_cast<const uint8_t*>(image.block(frame, axis)), output.shape[axis],
                     output.shape[axis + 1], int(std::clamp<int64_t>(quality, 1, 100)));
}

}  // namespace stoker::primitives
