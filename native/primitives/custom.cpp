#include <algorithm>

#include "../src/stoker/include/stoker.h"
#include "primitives/stream.h"
#include "runtime/step.h"

namespace stoker::primitives {
namespace {

static_assert(STOKER_MAX_AXES == kMostAxes && STOKER_BOOL == int(DType::boolean));

stoker_tensor for_user(const View& view) {
  stoker_tensor tensor{view.data, int64_t(view.dtype), view.ndim, {}};
  std::copy_n(view.shape.begin(), view.ndim, tensor.shape);
  return tensor;
}

}  // namespace

STOKER_PRIMITIVE(custom) {
  const auto function = reinterpret_cast<stoker_function>(step.integer());
  const uint64_t seed = Stream(step).bits();
  std::vector<double> parameters;
  while (step.has_parameter()) parameters.push_back(step.real());
  std::vector<stoker_tensor> inputs;
  for (int i = 0; i < step.input_count(); ++i) inputs.push_back(for_user(step.dense(step.input(i))));
  const stoker_tensor output = for_user(step.output());
  char error[STOKER_ERROR_SIZE + 1] = {};

  const stoker_call call{inputs.data(), std::ssize(inputs), &output, parameters.data(), std::ssize(parameters), seed,
                         error};
  if (const int status = function(&call))
    throw SampleError(*error ? error : "the function failed with status " + std::to_string(status));
}

}  // namespace stoker::primitives
