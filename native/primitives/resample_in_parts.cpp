#include "primitives/resample_in_parts.h"

#include <algorithm>
#include <string>

namespace stoker::resampling {
namespace {

// Along one axis: of all the outputs of a part, and of a single output, which cannot be split.
constexpr int64_t kMaxPartTaps = int64_t{1} << 19, kMaxFilterTaps = int64_t{1} << 21;

int64_t count_outputs_of_part(const Sampling& sampling, int64_t outputs) {
  if (sampling.is_nearest() || !(sampling.radius >= kMinSplitRadius)) return outputs;
  sampling.check(outputs);
  const auto taps = int64_t(2 * sampling.radius);
  if (taps > kMaxFilterTaps)
    throw SampleError("it is too long to be shrunk so much at once: each result would be made from a line of " +
                      std::to_string(taps) + " pixels, and the limit is " + std::to_string(kMaxFilterTaps));
  return std::max<int64_t>(1, kMaxPartTaps / taps);
}

// Cuts the axis to what the first `outputs` read, with a tap to spare on each side for rounding.
View cut_source(const View& source, int axis, Sampling& sampling, int64_t outputs) {
  const auto [low, high] = std::minmax({sampling.center_of(0), sampling.center_of(outputs - 1)});
  const auto index_of = [&](double position) {
    return std::clamp<int64_t>(int64_t(std::floor(position)) - sampling.first_stored, 0, source.shape[axis] - 1);
  };
  const int64_t first = index_of(low - sampling.radius - 1), last = index_of(high + sampling.radius + 2);
  sampling.first_stored += first;
  return source.slice(axis, first, last + 1 - first);
}

}  // namespace

bool resample_in_parts(Step& step, const View& source, int axis, const std::array<Sampling, 2>& samplings, bool padded,
                       bool mirrored, const ResamplePart& resample) {
  for (const int side : {0, 1}) {
    const int along = axis + side;
    const int64_t outputs = step.expected().shape[along], count = count_outputs_of_part(samplings[side], outputs);
    if (count >= outputs || source.volume() == 0) continue;
    const auto scratch = std::make_shared<BufferPool>(1, BufferPool::Fit::kAny);
    const int64_t width = step.expected().shape[axis + 1];
    const View whole = mirrored ? step.output().slice(axis + 1, width - 1, width, -1) : step.output();
    for (int64_t start = 0; start < outputs; start += count) {
      const View target = whole.slice(along, start, std::min(count, outputs - start));
      std::array<Sampling, 2> moved = samplings;
      moved[side].first_output += start;
      const View window = padded ? source : cut_source(source, along, moved[side], target.shape[along]);
      Tensor result{target.dense_at(nullptr), {}};
      Step part(result, *scratch);
      resample(part, window, moved);
      copy_elements(target, result.view);
    }
    return true;
  }
  return false;
}

}  // namespace stoker::resampling
