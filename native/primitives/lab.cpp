#include "kernels/lab.h"

#include "runtime/primitive.h"

namespace stoker::primitives {

STOKER_PRIMITIVE(lab, const View& source, bool inverse, bool like_opencv) {
  const View& output = step.output();
  const View image = step.dense(source);
  expect(source.dtype == DType::u8 && output.dtype == DType::u8 && source.volume() == output.volume() &&
             output.volume() % 3 == 0,
         "three bytes for each pixel");
  (inverse ? lab_kernels().from_lab : lab_kernels().to_lab)(reinterpret_cast<uint8_t*>(output.data),
                                                            reinterpret_cast<uint8_t*>(image.data), like_opencv,
                                                            output.volume() / 3);
}

}  // namespace stoker::primitives
