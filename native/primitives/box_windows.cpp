#include <algorithm>
#include <array>

#include "primitives/runs.h"
#include "primitives/stream.h"
#include "runtime/step.h"

namespace stoker::primitives {
namespace {

constexpr int kMaxBoxAxes = 3;
// What a least share may be in place of a number from 0 to 1.
constexpr float kByCentre = -1, kKeepAll = -2;
// Sums such as x + width may pass the image's edge by a rounding error.
constexpr float kEdgeTolerance = 1e-4f;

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

  explicit Boxes(Step& step) {
    const View view = step.dense(step.input(0));
    expect(view.dtype == DType::f32 && view.ndim == 2 && (view.shape[1] == 4 || view.shape[1] == 6), "boxes");
    corners = reinterpret_cast<const float*>(view.data), count = view.shape[0], axes = int(view.shape[1] / 2);
    for (int64_t i = 0; i < 2 * axes * count; ++i)
      if (!std::isfinite(corners[i])) reject(i, "that is not a finite number");
  }

  Box operator[](int64_t index) const { return {corners + 2 * axes * index, axes}; }

  void require_relative() const {
    for (int64_t i = 0; i < 2 * axes * count; ++i)
      if (corners[i] < -kEdgeTolerance || corners[i] > 1 + kEdgeTolerance)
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

class WindowSearch {
 public:
  explicit WindowSearch(Step& step) : boxes_(step), axes_(boxes_.axes), stream_(step), thresholds_(step.parameter()) {
    allow_whole_ = step.integer(), by_union_ = step.integer(), every_box_ = step.integer();
    needs_box_ = step.integer();
    least_share_ = float(step.real());
    attempts_ = step.integer(), total_attempts_ = step.integer();
    least_scale_ = step.real(), most_scale_ = step.real();
    const Parameter ratios = step.parameter();
    for (int i = 0; i < 6; ++i) ratios_[i / 2][i % 2] = float(ratios.real(i));
    for (int axis = 0; axis < axes_; ++axis) image_[axis] = float(step.real());
    for (int axis = 0; axis < axes_; ++axis) fixed_[axis] = float(step.real());
    expect(attempts_ > 0 && thresholds_.size > 0, "something to try");
    boxes_.require_relative();
  }

  int axes() const { return axes_; }

  // Returns whether `best` meets the requirements.
  bool run(Window& best) {
    best = whole();
    float best_overlap = -1;
    for (int64_t tried = 0; tried < total_attempts_;) {
      const auto option = int64_t(stream_.between(0, double(thresholds_.size + allow_whole_)));
      if (option >= thresholds_.size) return best = whole(), true;
      const auto threshold = float(thresholds_.real(option));
      for (int64_t attempt = 0; attempt < attempts_; ++attempt, ++tried) {
        Window window;
        if (!draw(window)) continue;
        if (boxes_.count == 0 && !needs_box_) return best = window, true;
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
    window.least_share = least_share_;
    return true;
  }

  bool draw_shape(Extents& shape) {
    Extents pixels{};
    for (int axis = 0; axis < axes_; ++axis)
      pixels[axis] = float(stream_.between(least_scale_, most_scale_)) * image_[axis];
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
      const float overlap = shared > 0 ? shared / (by_union_ ? window_volume + own - shared : own) : 0;
      least = std::min(least, overlap), most = std::max(most, overlap);
    }
    return every_box_ ? least : most;
  }

  bool keeps_any(Box window) const {
    for (int64_t i = 0; i < boxes_.count; ++i)
      if (window.keeps(boxes_[i], least_share_)) return true;
    return false;
  }

  const Boxes boxes_;
  const int axes_;
  Stream stream_;
  const Parameter thresholds_;
  bool allow_whole_, by_union_, every_box_, needs_box_;
  float least_share_;
  float ratios_[3][2];  // x over y, x over z, y over z
  int64_t attempts_, total_attempts_;
  double least_scale_, most_scale_;
  Extents image_{}, fixed_{};
};

}  // namespace

STOKER_PRIMITIVE(random_box_window) {
  WindowSearch search(step);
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

STOKER_PRIMITIVE(boxes_in_window) {
  const Boxes boxes(step);
  const View numbers = step.dense(step.input(1));
  expect(numbers.dtype == DType::f32 && numbers.volume() > 2 * boxes.axes, "a window and a share");
  const Box window{reinterpret_cast<const float*>(numbers.data), boxes.axes};
  RunWriter runs(step, boxes.count, 2);
  for (int64_t i = 0; i < boxes.count; ++i)
    if (window.keeps(boxes[i], window.corners[2 * boxes.axes])) runs.add({int32_t(i), 1});
}

}  // namespace stoker::primitives
