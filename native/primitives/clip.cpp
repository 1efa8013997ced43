#include "runtime/primitive.h"

namespace stoker::primitives {

STOKER_PRIMITIVE(clip, int64_t address, Parameter strides) {
  View view = step.expected();
  view.data = reinterpret_cast<char*>(address);
  expect(view.data, "a decoded clip");
  for (int axis = 0; axis < view.ndim; ++axis) view.strides[axis] = strides.integer(axis);
  step.alias(view);
}

}  // namespace stoker::primitives
