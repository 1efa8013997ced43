#include "runtime/step.h"

namespace stoker {

void fail_expectation(const char* what) {
  throw SampleError(std::string("internal error, please report it: expected ") + what);
}

template <class T>
T Parameter::convert(const char* data, DType dtype, int64_t index) {
  return visit_type(dtype, [&]<class Stored>(Stored) -> T {
    if constexpr (std::is_same_v<Stored, Half>) {
      throw SampleError("a parameter cannot be float16");
    } else {
      const Stored value = reinterpret_cast<const Stored*>(data)[index];
      if constexpr (std::is_integral_v<T> && std::is_floating_point_v<Stored>)
        if (!(std::fabs(value) < 0x1p62)) throw SampleError("a size or position is not a finite number");
      return T(value);
    }
  });
}

template int64_t Parameter::convert(const char*, DType, int64_t);
template double Parameter::convert(const char*, DType, int64_t);

const View& Step::output() {
  // An output of the segment already points at its slot in the batch.
  if (!result_.view.data) {
    result_.memory = pool_.acquire(result_.view.bytes());
    result_.view.data = result_.memory.get();
  }
  return result_.view;
}

View Step::dense(const View& view, int first) {
  if (view.is_dense(first)) return view;
  const View copy = scratch_like(view);
  copy_elements(copy, view);
  return copy;
}

View Step::dense_as(const View& view, DType dtype, int first) {
  if (view.dtype == dtype) return dense(view, first);
  const View source = dense(view), converted = scratch_like(view.as_type(dtype));
  convert_run(converted.data, dtype, source.data, source.dtype, view.volume());
  return converted;
}

}  // namespace stoker
