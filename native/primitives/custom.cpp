#include <algorithm>

#include "../src/stoker/include/stoker.h"
#include "primitives/stream.h"
#include "runtime/primitive.h"

namespace stoker::primitives {
namespace {

static_assert(STOKER_MAX_AXES == kMaxAxes && STOKER_BOOL == int(DType::boolean));

stoker_tensor to_user_tensor(const View& view) {
  stoker_tensor tensor{view.data, int64_t(view.dtype), view.ndim, {}};
  std::copy_n(view.shape.begin(), view.ndim, tensor.shape);
  return tensor;
}

}  // namespace

STOKER_PRIMITIVE(custom, const Inputs& sources, int64_t address, Stream stream, const List<double>& parameters) {
  const auto function = reinterpret_cast<stoker_function>(address);
  std::vector<stoker_tensor> inputs;
  for (const View* source : sources) inputs.push_back(to_user_tensor(step.dense(*source)));
  const stoker_tensor output = to_user_tensor(step.output());
  char error[STOKER_ERROR_SIZE + 1] = {};

  const stoker_call call{inputs.data(),     std::ssize(inputs), &output, parameters.begin(),
                         parameters.size(), stream.bits(),      error};
  if (const int status = function(&call))
    throw SampleError(*error ? error : "the function failed with status " + std::to_string(status));
}

}  // namespace stoker::primitives
