// Primitives that compute nothing. Most give a view, which the next primitive reads in place.

#include "runtime/step.h"

namespace stoker::primitives {

STOKER_PRIMITIVE(load) { step.alias(step.expected().dense_at(reinterpret_cast<char*>(step.integer()))); }

STOKER_PRIMITIVE(table) {
  const Parameter entry = step.parameter();
  expect(entry.dtype == step.expected().dtype && entry.size >= step.expected().volume(),
         "a table of the declared type");
  step.alias(step.expected().dense_at(const_cast<char*>(entry.data)));
}

STOKER_PRIMITIVE(slice) {
  const View& source = step.input();
  View view = step.expected();
  view.data = source.data;
  int64_t starts[kMaxAxes];
  for (int axis = 0; axis < source.ndim; ++axis) {
    starts[axis] = step.integer();
    expect(starts[axis] >= 0 && starts[axis] < source.shape[axis], "a slice that starts inside its source");
    view.data += starts[axis] * source.strides[axis];
  }
  for (int axis = 0; axis < view.ndim; ++axis) {
    const int64_t from = step.integer(), stride = step.integer();
    view.strides[axis] = 0;
    if (from < 0 || view.shape[axis] == 1) continue;
    const double last = double(starts[from]) + double(stride) * double(view.shape[axis] - 1);
    expect(last >= 0 && last < double(source.shape[from]), "a slice that ends inside its source");
    view.strides[axis] = stride * source.strides[from];
  }
  step.alias(view, step.input_memory());
}

STOKER_PRIMITIVE(reshape) {
  const View& source = step.input();
  expect(source.bytes() == step.expected().bytes(), "a reshape that keeps the size");
  const bool aligned = reinterpret_cast<uintptr_t>(source.data) % item_size(step.expected().dtype) == 0;
  if (source.is_dense() && aligned) return step.alias(step.expected().dense_at(source.data), step.input_memory());
  copy_elements(source.dense_at(step.output().data), source);
}

STOKER_PRIMITIVE(select) {
  const int chosen = step.integer() ? 0 : 1;
  expect(step.input(chosen).data && step.input(chosen).shape == step.expected().shape, "the chosen branch to have run");
  step.alias(step.input(chosen), step.input_memory(chosen));
}

STOKER_PRIMITIVE(concatenate) {
  const int axis = int(step.integer());
  const View& output = step.output();
  int64_t start = 0;
  for (int i = 0; i < step.input_count(); ++i) {
    const View& part = step.input(i);
    expect(start + part.shape[axis] <= output.shape[axis], "parts that fit the result");
    const View slot = output.slice(axis, start, part.shape[axis]);
    expect(slot.shape == part.shape && slot.dtype == part.dtype, "parts that agree");
    copy_elements(slot, part);
    start += part.shape[axis];
  }
}

}  // namespace stoker::primitives
