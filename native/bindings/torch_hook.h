// torch asks a tensor of any subclass for `__torch_function__` before every operation, by a C string. Making a Python
// string of that costs more than reading a tensor's shape. A type's `tp_getattr` slot takes the C string as it is.
// It finds what Python would, so nothing here depends on torch's version.
#pragma once

#include <nanobind/nanobind.h>

#include <utility>

namespace stoker::bindings {

constexpr char kTorchHook[] = "__torch_function__";

// The last type whose hook was a built-in function, as the switched-off one is. The type keeps the function alive, and
// its version changes whenever it or one of its bases does.
inline unsigned known_version = 0;
inline PyObject* known_hook = nullptr;

[[gnu::noinline]] inline PyObject* looked_up(PyObject* object, const char* name, bool is_hook) {
  const auto text = nanobind::steal(PyUnicode_InternFromString(name));
  if (!text.is_valid()) return nullptr;
  PyTypeObject* type = Py_TYPE(object);
  if (PyObject* hook = is_hook ? _PyType_Lookup(type, text.ptr()) : nullptr; hook && PyCFunction_Check(hook)) {
    known_version = type->tp_version_tag;
    known_hook = hook;
  }
  return PyObject_GetAttr(object, text.ptr());
}

// Unrolled, this is quicker than a call of strcmp. It too stops at the first difference.
template <std::size_t... kAt>
bool names_the_hook(const char* name, std::index_sequence<kAt...>) {
  return ((name[kAt] == kTorchHook[kAt]) && ...);
}

inline PyObject* attribute_named(PyObject* object, char* name) {
  const bool is_hook = names_the_hook(name, std::make_index_sequence<sizeof kTorchHook>());
  if (is_hook && known_version && known_version == Py_TYPE(object)->tp_version_tag) return Py_NewRef(known_hook);
  return looked_up(object, name, is_hook);
}

inline void shorten_torch_hook_lookup([[maybe_unused]] nanobind::type_object type) {
#ifndef Py_GIL_DISABLED
  reinterpret_cast<PyTypeObject*>(type.ptr())->tp_getattr = attribute_named;
#endif
}

}  // namespace stoker::bindings
