// Regions of several images on one black canvas.

#include <cstring>

#include "primitives/canvas.h"

namespace stoker::primitives {
namespace {

STOKER_ENUM(Unit, absent, pixels, shares)
using Pair = std::array<int64_t, 2>;

std::string format_pair(Pair pair) { return "(" + std::to_string(pair[0]) + ", " + std::to_string(pair[1]) + ")"; }
Pair extents_of(const View& image) { return {image.shape[image.ndim - 3], image.shape[image.ndim - 2]}; }

View slice_region(const View& image, Pair start, Pair shape, const char* name, int64_t region) {
  const Pair extents = extents_of(image);
  for (int i = 0; i < 2; ++i)
    if (start[i] < 0 || shape[i] < 0 || start[i] + shape[i] > extents[i])
      throw SampleError("region " + std::to_string(region) + " must be inside " + name + " of " + format_pair(extents) +
                        ", but starts at " + format_pair(start) + " and has the shape " + format_pair(shape));
  return image.slice(image.ndim - 3, start[0], shape[0]).slice(image.ndim - 2, start[1], shape[1]);
}

// A height and a width for each region.
class Coordinates {
 public:
  // Takes the next of the inputs, unless the unit is absent.
  Coordinates(Step& step, Unit unit, const Inputs& inputs, int& next_input, int64_t regions) : unit_(unit) {
    if (unit_ == Unit::absent) return;
    numbers_ = read_as<double>(step, *inputs[next_input++], DType::f64);
    expect(std::ssize(numbers_) == 2 * regions, "two numbers for each region");
  }

  Pair resolve(int64_t region, Pair extents, Pair fallback, bool round_up = false) const {
    for (int i = 0; i < 2 && unit_ != Unit::absent; ++i) {
      const double number = numbers_[2 * region + i];
      const double exact = unit_ == Unit::pixels ? number : float(number) * float(extents[i]);
      fallback[i] = nearest_pixel(round_up ? std::ceil(exact) : std::trunc(exact));
    }
    return fallback;
  }

 private:
  Unit unit_;
  std::span<const double> numbers_;
};

struct Region {
  View source, target;
  Pair start, shape;
};

// A mosaic leaves no background, and clearing it first would write every pixel twice.
bool cover_exactly(const std::vector<Region>& regions, const View& canvas) {
  constexpr size_t kMaxRegionsToCompare = 64;
  if (regions.size() > kMaxRegionsToCompare) return false;
  int64_t covered = 0;
  for (const Region& a : regions) {
    covered += a.target.volume();
    for (const Region& b : std::span(regions.data(), &a)) {
      const auto meet = [&](int i) {
        return a.start[i] < b.start[i] + b.shape[i] && b.start[i] < a.start[i] + a.shape[i];
      };
      if (meet(0) && meet(1)) return false;
    }
  }
  return covered == canvas.volume();
}

View find_sample(const Parameter& batch, int64_t id, View like) {
  const int64_t width = like.ndim + 1, count = batch.size / width;
  if (id < 0 || id >= count)
    throw SampleError("in_ids must be from 0 to " + std::to_string(count - 1) + ", not " + std::to_string(id));
  for (int axis = 0; axis < like.ndim; ++axis) like.shape[axis] = batch.integer(id * width + 1 + axis);
  return like.dense_at(reinterpret_cast<char*>(batch.integer(id * width)));
}

void paste(Step& step, const View& target, const View& source) {
  if (source.dtype == target.dtype) return copy_elements(target, source);
  const int x_axis = target.ndim - 2;
  const View rows = step.dense(source, x_axis);
  for (int64_t row = 0, count = target.volume(0, x_axis); row < count; ++row)
    convert_run(target.block(row, x_axis), target.dtype, rows.block(row, x_axis), rows.dtype, target.volume(x_axis));
}

}  // namespace

STOKER_PRIMITIVE(collage, const Inputs& sources, const Inputs& coordinates, int64_t count, Parameter batch,
                 const List<Unit>& units) {
  const View& canvas = step.output();
  const bool by_id = batch.size > 0;
  expect(canvas.ndim >= 3 && count >= 0 && sources.size() == (by_id ? 2 : count), "images for a collage");
  const auto ids = by_id ? read_as<int64_t>(step, *sources[1], DType::i64) : std::span<const int64_t>();
  expect(!by_id || std::ssize(ids) == count, "an id for each region");
  int next = 0;
  const Coordinates in_anchors(step, units[0], coordinates, next, count);
  const Coordinates shapes(step, units[1], coordinates, next, count);
  const Coordinates out_anchors(step, units[2], coordinates, next, count);

  std::vector<Region> regions;
  for (int64_t i = 0; i < count; ++i) {
    const View image = by_id ? find_sample(batch, ids[i], *sources[0]) : *sources[i];
    expect(image.ndim == canvas.ndim, "images with the same axes");
    const Pair extents = extents_of(image), from = in_anchors.resolve(i, extents, {0, 0});
    const Pair shape = shapes.resolve(i, extents, {extents[0] - from[0], extents[1] - from[1]}, true);
    const Pair to = out_anchors.resolve(i, extents_of(canvas), {0, 0});
    const Region region{slice_region(image, from, shape, "its source", i),
                        slice_region(canvas, to, shape, "the output", i), to, shape};
    if (region.source.shape != region.target.shape)
      throw SampleError("region " + std::to_string(i) + " must have as many channels and frames as region 0");
    if (region.target.volume() > 0) regions.push_back(region);
  }
  if (!cover_exactly(regions, canvas)) std::memset(canvas.data, 0, canvas.bytes());
  for (const Region& region : regions) paste(step, region.target, region.source);
}

}  // namespace stoker::primitives
