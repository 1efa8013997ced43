#include <algorithm>
#include <limits>

#include "primitives/stream.h"
#include "runtime/primitive.h"

namespace stoker::primitives {
namespace {

constexpr int64_t kBlock = 4096;

// The index of a random element for which `counts` holds, or -1. Only one block is read twice.
template <class T, class Test>
int64_t draw_where(Step& step, Stream& stream, const T* values, int64_t size, Test counts) {
  const int64_t blocks = (size + kBlock - 1) / kBlock;
  auto* totals = step.scratch<int64_t>(blocks);
  int64_t total = 0;
  for (int64_t block = 0; block < blocks; ++block) {
    uint16_t here = 0;
    for (int64_t i = block * kBlock, end = std::min(size, i + kBlock); i < end; ++i) here += counts(values[i]);
    totals[block] = total += here;
  }
  if (total == 0) return -1;
  int64_t rank = int64_t(stream.bits() % uint64_t(total));
  const int64_t block = std::upper_bound(totals, totals + blocks, rank) - totals;
  if (block > 0) rank -= totals[block - 1];
  for (int64_t i = block * kBlock; i < size; ++i)
    if (counts(values[i]) && rank-- == 0) return i;
  return -1;
}

// The level is converted to the elements' type, in which comparisons vectorize best.
template <class T>
int64_t draw_foreground(Step& step, Stream& stream, const View& mask, double level, bool exactly) {
  if constexpr (std::is_integral_v<T>) {
    level = std::floor(level);
    if (!(level >= double(std::numeric_limits<T>::min()) && level < double(std::numeric_limits<T>::max()) + 1))
      return -1;  // all elements or none
  }
  const auto* values = reinterpret_cast<const T*>(mask.data);
  const T limit = T(level);
  return exactly ? draw_where(step, stream, values, mask.volume(), [=](T value) { return value == limit; })
                 : draw_where(step, stream, values, mask.volume(), [=](T value) { return value > limit; });
}

}  // namespace

STOKER_PRIMITIVE(random_mask_element, const View& mask, Stream stream, bool foreground, double level, bool exactly) {
  expect(step.expected().dtype == DType::i64 && step.expected().volume() == mask.ndim, "an index for each axis");
  if (mask.volume() == 0) throw SampleError("the mask is empty, so it has no pixel to pick");

  int64_t index = -1;
  if (foreground) {
    const View values = step.dense_as(mask, mask.dtype == DType::f16 ? DType::f32 : mask.dtype);
    index = visit_type(values.dtype, [&]<class T>(T) -> int64_t {
      using Element = std::conditional_t<std::is_same_v<T, bool> || std::is_same_v<T, Half>, uint8_t, T>;
      return draw_foreground<Element>(step, stream, values, level, exactly);
    });
  }
  if (index < 0) index = int64_t(stream.bits() % uint64_t(mask.volume()));
  auto* position = reinterpret_cast<int64_t*>(step.output().data);
  for (int axis = mask.ndim - 1; axis >= 0; index /= mask.shape[axis--]) position[axis] = index % mask.shape[axis];
}

}  // namespace stoker::primitives
