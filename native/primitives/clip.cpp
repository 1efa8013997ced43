#include "runtime/step.h"

namespace stoker::primitives {

STOKER_PRIMITIVE(clip) {
  View view = step.expected();
  view.data = reinterpret_cast<char*>(step.integer());
  const Parameter strides = step.parameter();
  expect(view.data, "a decoded clip");
  for (int axis = 0; axis < view.ndim; ++axis) view.strides[axis] = strides.integer(axis);
  step.alias(view);
}

}  // namespace stoker::primitives
