// Primitives that compute nothing. Most give a view, which the next primitive reads in place.

#include "runtime/primitive.h"

namespace stoker::primitives {
namespace {

struct Stride {
  std::optional<int> axis;
  int64_t step;
  STOKER_FIELDS(axis, step)
};

}  // namespace

STOKER_PRIMITIVE(load, int64_t addresses) { step.alias(step.expected().dense_at(reinterpret_cast<char*>(addresses))); }

STOKER_PRIMITIVE(table, Parameter values) {
  expect(values.dtype == step.expected().dtype && values.size >= step.expected().volume(),
         "a table of the declared type");
  step.alias(step.expected().dense_at(const_cast<char*>(values.data)));
}

STOKER_PRIMITIVE(slice, const Tensor& source, const List<int64_t>& starts, const List<Stride>& strides) {
  View view = step.expected();
  view.data = source.view.data;
  for (int axis = 0; axis < source.view.ndim; ++axis) {
    expect(starts[axis] >= 0 && starts[axis] < source.view.shape[axis], "a slice that starts inside its source");
    view.data += starts[axis] * source.view.strides[axis];
  }
  for (int axis = 0; axis < view.ndim; ++axis) {
    const int64_t from = strides[axis].axis.value_or(-1), stride = strides[axis].step;
    view.strides[axis] = 0;
    if (from < 0 || view.shape[axis] == 1) continue;
    const double last = double(starts[from]) + double(stride) * double(view.shape[axis] - 1);
    expect(last >= 0 && last < double(source.view.shape[from]), "a slice that ends inside its source");
    view.strides[axis] = stride * source.view.strides[from];
  }
  step.alias(view, source.memory);
}

STOKER_PRIMITIVE(reshape, const Tensor& source) {
  const View& view = source.view;
  expect(view.bytes() == step.expected().bytes(), "a reshape that keeps the size");
  const bool aligned = reinterpret_cast<uintptr_t>(view.data) % item_size(step.expected().dtype) == 0;
  if (view.is_dense() && aligned) return step.alias(step.expected().dense_at(view.data), source.memory);
  copy_elements(view.dense_at(step.output().data), view);
}

// Launch::run_instructions reads these arguments too, by their positions.
STOKER_PRIMITIVE(select, bool condition, const Tensor& if_true, const Tensor& if_false) {
  const Tensor& chosen = condition ? if_true : if_false;
  expect(chosen.view.data && chosen.view.shape == step.expected().shape, "the chosen branch to have run");
  step.alias(chosen.view, chosen.memory);
}

STOKER_PRIMITIVE(concatenate, const Inputs& parts, int axis) {
  const View& output = step.output();
  int64_t start = 0;
  for (int i = 0; i < parts.size(); ++i) {
    const View& part = *parts[i];
    expect(start + part.shape[axis] <= output.shape[axis], "parts that fit the result");
    const View slot = output.slice(axis, start, part.shape[axis]);
    expect(slot.shape == part.shape && slot.dtype == part.dtype, "parts that agree");
    copy_elements(slot, part);
    start += part.shape[axis];
  }
}

}  // namespace stoker::primitives
