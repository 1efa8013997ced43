#include "runtime/step.h"

#include <map>

namespace stoker {
namespace {

std::map<std::string, Primitive>& primitives_by_name() {
  static std::map<std::string, Primitive> primitives;
  return primitives;
}

}  // namespace

bool register_primitive(const char* name, Primitive primitive) {
  return primitives_by_name().emplace(name, primitive).second;
}

Primitive find_primitive(const std::string& name) {
  const auto found = primitives_by_name().find(name);
  if (found == primitives_by_name().end()) throw std::invalid_argument("the CPU back end has no primitive " + name);
  return found->second;
}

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
