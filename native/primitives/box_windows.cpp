#include <algorithm>
#include <array>

#include "primitives/runs.h"
#include "primitives/stream.h"
#include "runtime/primitive.h"

namespace stoker::primitives {
namespace {

constexpr int kMaxBoxAxes = 3;
// What a least share may be in place of a number from 0 to 1.
constexpr float kByCentre = -1, kKeepAll = -2;

using Extents = std::array<float, kMaxBoxAxes>;

// The low corner, and then the high one.
struct Box {
  const float* corners;
  int axes;

  float low(int axis) const { return corners[axis]; }
  float high(int axis) const { return corners[axes + axis]; }

  float shared_volume(Box other) const {
    float volume = 1;
    for (int axis = 0; axis < axes; ++axis)
      volume *= std::max(0.f, std::min(high(axis), other.high(axis)) - std::max(low(axis), other.low(axis)));
    return volume;
  }
  float volume() const { return shared_volume(*this); }

  bool keeps(Box box, float least_share) const {
    if (least_share == kKeepAll) return true;
    if (least_share != kByCentre) return box.volume() > 0 && shared_volume(box) / box.volume() >= least_share;
    for (int axis = 0; axis < axes; ++axis) {
      const float centre = 0.5f * (box.low(axis) + box.high(axis));
      if (centre < low(axis) || centre >= high(axis)) return false;
    }
    return true;
  }
};

struct Boxes {
  const float* corners;
  int64_t count;
  int axes;

  Boxes(Step& step, const View& input) {
    const View view = step.dense(input);
    expect(view.dtype == DType::f32 && view.ndim == 2 && (view.shape[1] == 4 || view.shape[1] == 6), "boxes");
    corners = reinterpret_cast<const float*>(view.data), count = view.shape[0], axes = int(view.shape[1] / 2);
    for (int64_t i = 0; i < 2 * axes * count; ++i)
      if (!std::isfinite(corners[i])) reject(i, "that is not a finite number");
  }

  Box operator[](int64_t index) const { return {corners + 2 * axes * index, axes}; }

  void require_relative() const {
    for (int64_t i = 0; i < 2 * axes * count; ++i)
      if (corners[i] < 0 || corners[i] > 1)
        reject(i, "at " + std::to_string(corners[i]) + ", but boxes must be relative to the image, from 0 to 1");
  }

  [[noreturn]] void reject(int64_t element, const std::string& problem) const {
    throw SampleError("box " + std::to_string(element / (2 * axes)) + " has an edge " + problem);
  }
};

struct Window {
  std::array<float, 2 * kMaxBoxAxes> corners{};  // relative to the image
  Extents anchor{}, shape{};                     // as the user gets them
  float least_share = kKeepAll;
};

// RandomBoxWindow, in Python, describes these.
struct SearchOptions {
  Parameter thresholds;
  bool allow_whole, by_union, every_box, needs_box;
  float least_share;
  int64_t attempts, total_attempts;
  double least_scale, most_scale;
};

class WindowSearch {
 public:
  WindowSearch(const Boxes& boxes, Stream stream, const SearchOptions& options, const Parameter& ratios,
               const List<float>& image_shape, const List<float>& fixed_shape)
      : boxes_(boxes), axes_(boxes.axes), stream_(stream), options_(options) {
    for (int i = 0; i < 6; ++i) ratios_[i / 2][i % 2] = float(ratios.real(i));
    for (int axis = 0; axis < axes_; ++axis) image_[axis] = image_shape[axis], fixed_[axis] = fixed_shape[axis];
    expect(options_.attempts > 0 && options_.thresholds.size > 0, "something to try");
    boxes_.require_relative();
  }

  int axes() const { return axes_; }

  // Returns whether `best` meets the requirements.
  bool run(Window& best) {
    best = whole();
    float best_overlap = -1;
    for (int64_t tried = 0; tried < options_.total_attempts;) {
      const auto option = int64_t(stream_.between(0, double(options_.thresholds.size + options_.allow_whole)));
      if (option >= options_.thresholds.size) return best = whole(), true;
      const auto threshold = float(options_.thresholds.real(option));
      for (int64_t attempt = 0; attempt < options_.attempts; ++attempt, ++tried) {
        Window window;
        if (!draw(window)) continue;
        if (boxes_.count == 0 && !options_.needs_box) return best = window, true;
        const Box box{window.corners.data(), axes_};
        const float overlap = overlap_with(box);
        if (overlap < threshold && overlap <= best_overlap) continue;
        best = window, best_overlap = overlap;
        if (overlap >= threshold && keeps_any(box)) return true;
      }
    }
    return false;
  }

 private:
  Window whole() const {
    Window window;
    for (int axis = 0; axis < axes_; ++axis) window.corners[axes_ + axis] = window.shape[axis] = 1;
    return window;
  }

  bool draw(Window& window) {
    const bool in_pixels = fixed_[0] > 0;
    if (in_pixels) window.shape = fixed_;
    if (!in_pixels && !draw_shape(window.shape)) return false;
    for (int axis = 0; axis < axes_; ++axis) {
      const float unit = in_pixels ? image_[axis] : 1, room = unit - window.shape[axis];
      // A window that is larger than the image starts before it.
      window.anchor[axis] = float(in_pixels ? std::min(room, 0.f) + std::floor(stream_.between(0, std::abs(room) + 1.))
                                            : stream_.between(0, room));
      window.corners[axis] = window.anchor[axis] / unit;
      window.corners[axes_ + axis] = (window.anchor[axis] + window.shape[axis]) / unit;
    }
    window.least_share = options_.least_share;
    return true;
  }

  bool draw_shape(Extents& shape) {
    Extents pixels{};
    for (int axis = 0; axis < axes_; ++axis)
      pixels[axis] = float(stream_.between(options_.least_scale, options_.most_scale)) * image_[axis];
    const float longest = std::ranges::max(pixels);
    if (longest <= 0) return false;

    // No draw would hit an exact ratio, so one side follows another. In a volume it matters which.
    std::array<int, kMaxBoxAxes> order{0, 1, 2};
    if (axes_ == 3)
      for (int i = 2; i > 0; --i) std::swap(order[i], order[stream_.bits() % (i + 1)]);
    for (int i = 1; i < axes_; ++i) {
      for (int j = 0; j < i; ++j) {
        const int follower = order[i], leader = order[j];
        const auto [least, most] = ratios_[follower + leader - 1];
        if (least == most) pixels[follower] = follower < leader ? pixels[leader] * least : pixels[leader] / least;
      }
    }
    for (int second = 1; second < axes_; ++second) {
      for (int first = 0; first < second; ++first) {
        const auto [least, most] = ratios_[first + second - 1];
        const float ratio = pixels[first] / pixels[second], slack = least == most ? 1.00001f : 1;
        if (!(ratio * slack >= least && ratio <= most * slack)) return false;
      }
    }
    // The longest side keeps its length.
    const float now_longest = std::ranges::max(pixels);
    for (int axis = 0; axis < axes_; ++axis) shape[axis] = pixels[axis] / now_longest * longest / image_[axis];
    return true;
  }

  float overlap_with(Box window) const {
    float least = 1, most = 0;
    const float window_volume = window.volume();
    for (int64_t i = 0; i < boxes_.count; ++i) {
      const float shared = window.shared_volume(boxes_[i]), own = boxes_[i].volume();
      const float overlap = shared > 0 ? shared / (options_.by_union ? window_volume + own - shared : own) : 0;
      least = std::min(least, overlap), most = std::max(most, overlap);
    }
    return options_.every_box ? least : most;
  }

  bool keeps_any(Box window) const {
    for (int64_t i = 0; i < boxes_.count; ++i)
      if (window.keeps(boxes_[i], options_.least_share)) return true;
    return false;
  }

  const Boxes boxes_;
  const int axes_;
  Stream stream_;
  const SearchOptions options_;
  float ratios_[3][2];  // x over y, x over z, y over z
  Extents image_{}, fixed_{};
};

}  // namespace

STOKER_PRIMITIVE(random_box_window, const View& boxes, Stream stream, Parameter thresholds, bool allow_whole,
                 bool by_union, bool every_box, bool needs_box, float least_share, int64_t attempts,
                 int64_t total_attempts, const List<double>& scaling, Parameter ratios, const List<float>& image_shape,
                 const List<float>& fixed_shape) {
  const SearchOptions options{.thresholds = thresholds,
                              .allow_whole = allow_whole,
                              .by_union = by_union,
                              .every_box = every_box,
                              .needs_box = needs_box,
                              .least_share = least_share,
                              .attempts = attempts,
                              .total_attempts = total_attempts,
                              .least_scale = scaling[0],
                              .most_scale = scaling[1]};
  WindowSearch search(Boxes(step, boxes), stream, options, ratios, image_shape, fixed_shape);
  const int axes = search.axes();
  expect(step.expected().dtype == DType::f32 && step.expected().volume() == 4 * axes + 2, "room for a window");
  Window window;
  const bool found = search.run(window);
  float* output = std::copy_n(window.corners.data(), 2 * axes, reinterpret_cast<float*>(step.output().data));
  *output++ = window.least_share;
  output = std::copy_n(window.anchor.data(), axes, output);
  output = std::copy_n(window.shape.data(), axes, output);
  *output = found;
}

STOKER_PRIMITIVE(boxes_in_window, const View& boxes, const View& window) {
  const Boxes list(step, boxes);
  const View numbers = step.dense(window);
  expect(numbers.dtype == DType::f32 && numbers.volume() > 2 * list.axes, "a window and a share");
  const Box bounds{reinterpret_cast<const float*>(numbers.data), list.axes};
  RunWriter runs(step, list.count, 2);
  for (int64_t i = 0; i < list.count; ++i)
    if (bounds.keeps(list[i], bounds.corners[2 * list.axes])) runs.add({int32_t(i), 1});
}

}  // namespace stoker::primitives
