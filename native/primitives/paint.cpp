// Figures of one colour each, painted as runs of pixels. The cost is bounded by the image, however large the figure.

#include "primitives/canvas.h"

namespace stoker::primitives {
namespace {

STOKER_ENUM(Figure, box, grid, line, rectangle, circle, polygon, patch)

struct Point {
  int64_t x, y;
};

struct Range {
  int64_t first, end;
};

Range rows_of(const Canvas& canvas, int64_t first, int64_t end) {
  return {std::max<int64_t>(first, 0), std::min(end, canvas.height())};
}

int64_t floor_divide(int64_t dividend, int64_t divisor) {
  return dividend / divisor - (dividend % divisor != 0 && (dividend < 0) != (divisor < 0));
}

int64_t truncate_coordinate(float value) {
  if (std::isnan(value)) throw SampleError("a region's anchor or shape is not a number");
  return int64_t(std::clamp(value, -0x1p60f, 0x1p60f));
}

void paint_boxes(Step& step, Canvas& canvas, const Inputs& geometry, const Parameter& axes) {
  const auto starts = read_as<float>(step, *geometry[0], DType::f32),
             lengths = read_as<float>(step, *geometry[1], DType::f32);
  expect(axes.size > 0 && starts.size() == lengths.size(), "a length for each start");
  for (int64_t box = 0; box < std::ssize(starts) / axes.size; ++box) {
    canvas.select_color(box);
    View region = canvas.image(), ink = canvas.ink();
    for (int64_t i = 0; i < axes.size; ++i) {
      const int axis = int(axes.integer(i));
      expect(axis >= 0 && axis < region.ndim, "an axis of the image");
      const float start = starts[box * axes.size + i], end = start + lengths[box * axes.size + i];
      const int64_t first = std::clamp<int64_t>(truncate_coordinate(start), 0, region.shape[axis]);
      const int64_t count = std::clamp(truncate_coordinate(end), first, region.shape[axis]) - first;
      region = region.slice(axis, first, count), ink = ink.slice(axis, first, count);
    }
    copy_elements(region, ink);
  }
}

// One of a grid's two coordinates along a row, counted in tiles. It crosses bands that are covered and bands that are
// not. Where one ends is estimated, then settled by the definition, so that float32 rounds as it would pixel by pixel.
class Bands {
 public:
  Bands(float origin, float slope, float ratio, int64_t width)
      : origin_(origin), slope_(slope), ratio_(ratio), width_(width) {}

  void advance_to(int64_t x) {
    if (x < end) return;
    const Band band = band_at(x);
    const float edge = band.tile + (slope_ > 0 ? (band.covered ? ratio_ : 1) : (band.covered ? 0 : ratio_));
    const float estimate = slope_ == 0 ? INFINITY : (edge - origin_) / slope_;
    end = estimate < float(width_) ? std::clamp(int64_t(std::max(estimate, 0.f)) + 1, x + 1, width_) : width_;
    while (end > x + 1 && band_at(end - 1) != band) --end;
    while (end < width_ && band_at(end) == band) ++end;
    covered = band.covered;
  }

  int64_t end = 0;
  bool covered = false;

 private:
  struct Band {
    float tile;
    bool covered;
    bool operator==(const Band&) const = default;
  };

  Band band_at(int64_t x) const {
    const float at = origin_ + float(x) * slope_, tile = std::floor(at);
    return {tile, at - tile < ratio_};
  }

  float origin_, slope_, ratio_;
  int64_t width_;
};

void paint_grid(Step& step, Canvas& canvas, const Inputs& geometry) {
  const auto grid = read_as<float>(step, *geometry[0], DType::f32);
  expect(grid.size() == 5 && grid[0] >= 1 && std::ranges::all_of(grid, [](float v) { return std::isfinite(v); }),
         "a grid of five finite numbers");
  const float tile = grid[0], ratio = std::clamp(grid[1], 0.f, 2.f);
  const float cosine = std::cos(grid[2]) / tile, sine = std::sin(grid[2]) / tile;
  const float shift_x = grid[3] / tile, shift_y = grid[4] / tile;
  canvas.select_color(0);
  for (int64_t y = 0; y < canvas.height(); ++y) {
    Bands across(-shift_x - float(y) * sine, cosine, ratio, canvas.width());
    Bands down(-shift_y + float(y) * cosine, sine, ratio, canvas.width());
    for (int64_t x = 0, end; x < canvas.width(); x = end) {
      down.advance_to(x);
      end = down.end;
      if (!down.covered) continue;
      across.advance_to(x);
      end = std::min(end, across.end);
      if (across.covered) canvas.fill_run(y, x, end);
    }
  }
}

// One pixel for each step along the longer axis.
void paint_thin_line(const Canvas& canvas, Point from, Point to) {
  const bool steep = std::abs(to.y - from.y) >= std::abs(to.x - from.x);
  if (steep) std::swap(from.x, from.y), std::swap(to.x, to.y);
  if (from.x > to.x) std::swap(from, to);
  const int64_t length = std::max<int64_t>(to.x - from.x, 1), rise = to.y - from.y;
  const int64_t first = std::max<int64_t>(from.x, 0);
  const int64_t end = std::min(to.x + 1, steep ? canvas.height() : canvas.width());
  if (first >= end) return;
  const int64_t exact = 2 * rise * (first - from.x) + length, whole = floor_divide(exact, 2 * length);
  int64_t side = from.y + whole, rest = exact - whole * 2 * length;
  for (int64_t at = first, run_start = first; at < end; ++at) {
    rest += 2 * rise;
    const int64_t turn = (rest >= 2 * length) - (rest < 0);
    if (steep) {
      canvas.fill_run(at, side, side + 1);
    } else if (turn || at + 1 == end) {
      canvas.fill_run(side, run_start, at + 1);
      run_start = at + 1;
    }
    side += turn, rest -= turn * 2 * length;
  }
}

void paint_line(const Canvas& canvas, Point from, Point to, int64_t thickness) {
  if (thickness <= 1) return paint_thin_line(canvas, from, to);
  if (from.y > to.y) std::swap(from, to);
  // An even thickness is centred between pixels. The small excess settles pixels that are exactly on the edge.
  const double radius = 0.5 * double(thickness) + 1e-7, offset = thickness % 2 ? 0 : 0.5;
  const double dx = double(to.x - from.x), dy = double(to.y - from.y), length = std::hypot(dx, dy);
  const double side_x = dy ? radius * dy / length : 0, side_y = dy ? -radius * dx / length : 0;
  const Range rows = rows_of(canvas, from.y - (thickness - 1) / 2, to.y + thickness / 2 + 1);
  for (int64_t y = rows.first; y < rows.end; ++y) {
    // The figure is convex: a row runs between the outermost of its crossings with two discs and two straight sides.
    const double down = double(y - from.y) - offset;
    double left = INFINITY, right = -INFINITY;
    const auto reach = [&](double x, double half) {
      left = std::min(left, x - half), right = std::max(right, x + half);
    };
    if (std::fabs(down) <= radius) reach(0, std::sqrt(radius * radius - down * down));
    if (std::fabs(down - dy) <= radius) reach(dx, std::sqrt(radius * radius - (down - dy) * (down - dy)));
    for (const double sign : {-1.0, 1.0})
      if (const double along = down - sign * side_y; dy && along >= 0 && along <= dy)
        reach(sign * side_x + along * dx / dy, 0);
    if (left <= right)
      canvas.fill_run(y, from.x + int64_t(std::ceil(left + offset)), from.x + int64_t(std::floor(right + offset)) + 1);
  }
}

void paint_rectangle(const Canvas& canvas, Point a, Point b, int64_t thickness) {
  const auto [left, right] = std::minmax(a.x, b.x);
  const auto [top, bottom] = std::minmax(a.y, b.y);
  const Range rows = rows_of(canvas, top, bottom);
  for (int64_t y = rows.first; y < rows.end; ++y) {
    if (thickness < 0 || y < top + thickness || y >= bottom - thickness || right - left <= 2 * thickness) {
      canvas.fill_run(y, left, right);
    } else {
      canvas.fill_run(y, left, left + thickness);
      canvas.fill_run(y, right - thickness, right);
    }
  }
}

void paint_patch(const Canvas& canvas, Point a, Point b, const View& patches, int64_t index) {
  const View& image = canvas.image();
  expect(patches.ndim == 4 && image.ndim == 3 && index < patches.shape[0] && patches.shape[3] == image.shape[2] &&
             canvas.width() == image.shape[1] && canvas.planes() == 1,
         "an HWC patch for each figure");
  View region = image, patch = patches;
  patch.data += index * patches.strides[0], patch.ndim = 3;
  for (int axis = 0; axis < 3; ++axis)
    patch.shape[axis] = patches.shape[axis + 1], patch.strides[axis] = patches.strides[axis + 1];
  patch.shape[3] = region.shape[3], patch.strides[3] = 0;
  for (int axis = 0; axis < 2; ++axis) {
    const auto [start, end] = axis ? std::minmax(a.x, b.x) : std::minmax(a.y, b.y);
    const int64_t first = std::max<int64_t>(start, 0);
    const int64_t count = std::min({end, start + patch.shape[axis], image.shape[axis]}) - first;
    if (count <= 0) return;
    region = region.slice(axis, first, count), patch = patch.slice(axis, first - start, count);
  }
  copy_elements(region, patch);
}

// How far a row of a disc reaches to either side of the centre, or -1 if the row misses it.
int64_t half_chord(int64_t radius, int64_t down) {
  const int64_t square = radius * radius + radius - down * down;
  return radius < 0 || square < 0 ? -1 : int64_t(std::sqrt(double(square)));
}

void paint_circle(const Canvas& canvas, Point centre, int64_t radius, int64_t thickness) {
  if (radius < 0) throw SampleError("radius must be at least 0, not " + std::to_string(radius));
  const Range rows = rows_of(canvas, centre.y - radius, centre.y + radius + 1);
  for (int64_t y = rows.first; y < rows.end; ++y) {
    const int64_t outer = half_chord(radius, y - centre.y);
    const int64_t inner = thickness < 0 ? -1 : half_chord(radius - thickness, y - centre.y);
    if (inner >= 0) canvas.fill_run(y, centre.x - outer, centre.x - inner);
    canvas.fill_run(y, inner < 0 ? centre.x - outer : centre.x + inner + 1, centre.x + outer + 1);
  }
}

void paint_polygon(const Canvas& canvas, std::span<const Point> corners, int64_t thickness) {
  const auto next = [&](size_t i) { return corners[i + 1 < corners.size() ? i + 1 : 0]; };
  for (size_t i = 0; i < corners.size(); ++i) paint_line(canvas, corners[i], next(i), thickness);
  if (thickness >= 0) return;
  const auto [top, bottom] = std::ranges::minmax(corners, {}, &Point::y);
  const Range rows = rows_of(canvas, top.y, bottom.y);
  std::vector<int64_t> crossings;
  for (int64_t y = rows.first; y < rows.end; ++y) {
    crossings.clear();
    for (size_t i = 0; i < corners.size(); ++i)
      if (const Point a = corners[i], b = next(i); (a.y <= y) != (b.y <= y))
        crossings.push_back(a.x + floor_divide((y - a.y) * (b.x - a.x), b.y - a.y) + 1);
    std::ranges::sort(crossings);
    for (size_t i = 0; i + 1 < crossings.size(); i += 2) canvas.fill_run(y, crossings[i], crossings[i + 1]);
  }
}

void paint_outlines(Step& step, Canvas& canvas, const View& colors, const Inputs& geometry, Figure figure,
                    int64_t thickness) {
  const auto numbers = read_as<double>(step, *geometry[0], DType::f64);
  if (numbers.empty()) return;
  const View& layout = *geometry[0];
  expect(layout.ndim == 3 && layout.shape[2] == 2 && std::abs(thickness) <= 1 << 24, "figures by points by x and y");
  const auto radii = figure == Figure::circle ? read_as<double>(step, *geometry[1], DType::f64) : numbers;
  expect(radii.size() == 1 || std::ssize(radii) >= layout.shape[0], "a radius for each circle");
  std::vector<Point> points(layout.shape[1]);
  const double* number = numbers.data();
  for (int64_t index = 0; index < layout.shape[0]; ++index) {
    for (Point& point : points) point = {nearest_pixel(number[0]), nearest_pixel(number[1])}, number += 2;
    if (figure == Figure::patch) {
      paint_patch(canvas, points.front(), points.back(), colors, index);
      continue;
    }
    canvas.select_color(index);
    if (figure == Figure::line) paint_line(canvas, points.front(), points.back(), thickness);
    if (figure == Figure::rectangle) paint_rectangle(canvas, points.front(), points.back(), thickness);
    if (figure == Figure::polygon) paint_polygon(canvas, points, thickness);
    if (figure == Figure::circle)
      paint_circle(canvas, points.front(), nearest_pixel(radii[radii.size() == 1 ? 0 : index]), thickness);
  }
}

}  // namespace

STOKER_PRIMITIVE(paint, const Tensor& source, const View& colors, const Inputs& geometry, Figure figure, Parameter axes,
                 std::optional<int> channel_axis, int64_t thickness, bool overwrites) {
  // Not if the result has a slot in the batch, or another tensor is a view of the same memory.
  if (overwrites && !step.expected().data && source.memory.use_count() == 1 && source.view.is_dense())
    step.alias(step.expected().dense_at(source.view.data), source.memory);
  const int last = step.expected().ndim - 1;
  expect(geometry.size() == (figure == Figure::box || figure == Figure::circle ? 2 : 1), "a figure's geometry");
  if (figure == Figure::box) {
    const bool ends_in_pixels = last > 0 && (channel_axis == last || step.expected().shape[last] <= 4);
    Canvas canvas(step, source.view, colors, channel_axis.value_or(-1), last - ends_in_pixels);
    return paint_boxes(step, canvas, geometry, axes);
  }
  Canvas canvas(step, source.view, colors, channel_axis.value_or(-1), int(axes.integer(1)));
  figure == Figure::grid ? paint_grid(step, canvas, geometry)
                         : paint_outlines(step, canvas, colors, geometry, figure, thickness);
}

}  // namespace stoker::primitives
