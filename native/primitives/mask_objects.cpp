#include <algorithm>
#include <cstring>
#include <limits>
#include <map>

#include "primitives/stream.h"
#include "runtime/primitive.h"

namespace stoker::primitives {
namespace {

// Equal neighbours along the last axis. `parent` is an earlier run of the same object, or the run itself.
struct Run {
  int32_t start, end;
  int64_t label, parent;
};

struct Object {
  int64_t label;
  std::array<int32_t, kMaxAxes> start, end;
  int64_t volume;
};

template <class T>
int64_t end_of_run(const T* row, int64_t start, int64_t width) {
  constexpr int64_t kAtOnce = 16 / sizeof(T);
  int64_t end = start + 1;
  while (end + kAtOnce <= width && std::memcmp(row + end, row + end - 1, 16) == 0) end += kAtOnce;
  while (end < width && row[end] == row[start]) ++end;
  return end;
}

// Connected components, by joining each row's runs with those of the rows before it on every other axis.
class ObjectFinder {
 public:
  ObjectFinder(const View& mask, int64_t background) : mask_(mask), last_(mask.ndim - 1) {
    const int64_t rows = mask.volume() ? mask.volume(0, last_) : 0;
    for (int64_t row = 0; row < rows; ++row) {
      visit_type(mask.dtype, [&]<class T>(T) {
        if constexpr (std::is_integral_v<T>)
          add_runs<std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>>(row, background);
      });
      first_runs_.push_back(std::ssize(runs_));
      for (int64_t axis = last_ - 1, step = 1; axis >= 0; step *= mask.shape[axis--])
        if (row / step % mask.shape[axis] > 0) join_rows(row - step, row);
    }
  }

  std::vector<Object> objects() const {
    std::vector<Object> found;
    std::vector<int64_t> object_of(runs_.size());
    for (int64_t row = 0; row + 1 < std::ssize(first_runs_); ++row) {
      Object box{};
      for (int64_t axis = last_ - 1, rest = row; axis >= 0; rest /= mask_.shape[axis--])
        box.start[axis] = int32_t(rest % mask_.shape[axis]), box.end[axis] = box.start[axis] + 1;
      for (int64_t i = first_runs_[row]; i < first_runs_[row + 1]; ++i) {
        const Run& run = runs_[i];
        box.label = run.label, box.start[last_] = run.start, box.end[last_] = run.end;
        object_of[i] = run.parent == i ? std::ssize(found) : object_of[run.parent];
        Object& object = run.parent == i ? found.emplace_back(box) : found[object_of[i]];
        object.volume = 1;
        for (int axis = 0; axis <= last_; ++axis) {
          object.start[axis] = std::min(object.start[axis], box.start[axis]);
          object.end[axis] = std::max(object.end[axis], box.end[axis]);
          object.volume *= object.end[axis] - object.start[axis];
        }
      }
    }
    return found;
  }

 private:
  template <class T>
  void add_runs(int64_t row, int64_t background) {
    const auto* labels = reinterpret_cast<const T*>(mask_.block(row, last_));
    for (int64_t start = 0, end, width = mask_.shape[last_]; start < width; start = end) {
      end = end_of_run(labels, start, width);
      const auto label = int64_t(labels[start]);
      if (label != background) runs_.push_back({int32_t(start), int32_t(end), label, std::ssize(runs_)});
    }
  }

  int64_t root(int64_t run) {
    while (runs_[run].parent != run) run = runs_[run].parent = runs_[runs_[run].parent].parent;
    return run;
  }

  void join_rows(int64_t earlier, int64_t row) {
    for (int64_t a = first_runs_[earlier], b = first_runs_[row];
         a < first_runs_[earlier + 1] && b < first_runs_[row + 1]; ++(runs_[a].end < runs_[b].end ? a : b)) {
      if (runs_[a].label != runs_[b].label || runs_[a].end <= runs_[b].start || runs_[b].end <= runs_[a].start)
        continue;
      const int64_t one = root(a), other = root(b);
      runs_[std::max(one, other)].parent = std::min(one, other);
    }
  }

  const View mask_;
  const int last_;
  std::vector<Run> runs_;
  std::vector<int64_t> first_runs_{0};  // of each row
};

struct Classes {
  int64_t background;
  bool listed;
  std::map<int64_t, double> weights;  // by label

  Classes(Step& step, const View& given_labels, const View& given_weights, int64_t given_background,
          std::array<bool, 3> given)
      : background(given_background) {
    const auto [has_background, has_labels, has_weights] = given;
    listed = has_labels || has_weights;
    const View label_view = step.dense_as(given_labels, DType::i64);
    const View weight_view = step.dense_as(given_weights, DType::f64);
    const int64_t count = (has_labels ? label_view : weight_view).volume();
    expect(!has_weights || weight_view.volume() == count, "a weight for each class");
    for (int64_t i = 0; listed && i < count; ++i) {
      const int64_t label =
          has_labels ? reinterpret_cast<const int64_t*>(label_view.data)[i] : i + (background >= 0 && i >= background);
      const double weight = has_weights ? reinterpret_cast<const double*>(weight_view.data)[i] : 1;
      if (!(weight >= 0 && std::isfinite(weight)))
        throw SampleError("class_weights must be finite and at least 0, not " + std::to_string(weight));
      if (label != int32_t(label)) throw SampleError("classes must fit int32, not " + std::to_string(label));
      weights[label] += weight;
    }
    if (!weights.contains(background)) return;
    if (has_background) throw SampleError("classes holds " + std::to_string(background) + ", which is the background");
    background = weights.begin()->first - 1;
  }

  double weight_of(int64_t label) const { return !listed ? 1 : weights.contains(label) ? weights.at(label) : 0; }
};

// Leaves the objects of one random class.
void draw_class(Stream& stream, const Classes& classes, std::vector<Object>& objects) {
  std::map<int64_t, double> present;
  for (const Object& object : objects) present[object.label] = classes.weight_of(object.label);
  double total = 0;
  for (const auto& entry : present) total += entry.second;
  double rest = stream.between(0, total);
  int64_t chosen = 0;
  for (const auto& [label, weight] : present) {
    chosen = label;
    if ((rest -= weight) < 0) break;
  }
  std::erase_if(objects, [&](const Object& object) { return object.label != chosen; });
}

}  // namespace

STOKER_PRIMITIVE(random_mask_object, const View& mask, const View& classes, const View& weights, Stream stream,
                 int64_t background, std::array<bool, 3> given, double chance, bool by_class,
                 std::optional<int64_t> largest, const List<int64_t>& least_sizes) {
  const Classes labels(step, classes, weights, background, given);
  const int axes = mask.ndim;
  expect(axes > 0 && step.expected().dtype == DType::i32 && step.expected().volume() == 2 * axes + 1, "room for a box");
  Object chosen{labels.background, {}, {}, 0};
  for (int axis = 0; axis < axes; ++axis) {
    if (mask.shape[axis] > std::numeric_limits<int32_t>::max()) throw SampleError("the mask's shape must fit int32");
    chosen.end[axis] = int32_t(mask.shape[axis]);
  }

  std::vector<Object> objects;
  if (stream.uniform<double>() < chance)
    objects = ObjectFinder(step.dense(mask, axes - 1), labels.background).objects();
  std::erase_if(objects, [&](const Object& object) {
    for (int axis = 0; axis < axes; ++axis)
      if (object.end[axis] - object.start[axis] < least_sizes[axis]) return true;
    return labels.weight_of(object.label) == 0;
  });
  if (!objects.empty()) {
    if (by_class) draw_class(stream, labels, objects);
    if (largest > 0 && largest < std::ssize(objects)) {
      std::stable_sort(objects.begin(), objects.end(), [](auto& a, auto& b) { return a.volume > b.volume; });
      objects.resize(*largest);
    }
    chosen = objects[stream.bits() % objects.size()];
  }
  if (chosen.label != int32_t(chosen.label))
    throw SampleError("labels must fit int32, but one is " + std::to_string(chosen.label));
  int32_t* output = std::copy_n(chosen.start.data(), axes, reinterpret_cast<int32_t*>(step.output().data));
  *std::copy_n(chosen.end.data(), axes, output) = int32_t(chosen.label);
}

}  // namespace stoker::primitives
