// Defines primitives. A primitive is a function whose parameters mirror the fields of a Python dataclass:
//
//   STOKER_PRIMITIVE(shift_hue, const View& source, double turn, bool quantized) { ... }
//
// That one list gives both the code that reads a sample's arguments and the signature that Python sees. Python passes
// each argument by its name in the signature, and a test compares the order and the types with the dataclass's.
//
//   Python                     C++
//   Tensor                     const View&, or const Tensor& for its memory too; const View* inside another type
//   bool, int, float           bool, an integer, a floating-point number
//   IntEnum                    a STOKER_ENUM
//   a planned value            any of those three, or Parameter if it may be several numbers
//   tuple[T, T]                std::array<T, 2>
//   tuple[T, ...]              List<T>
//   T | None                   std::optional<T>
//   NamedTuple                 a struct with STOKER_FIELDS
#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <tuple>

#include "kernels/named_enum.h"
#include "runtime/step.h"

namespace stoker {

// An argument, or a part of one. _native.pyi lists the kinds.
struct Field {
  const char* kind;
  std::vector<Field> members = {};
  std::string name = {};
};

// Names each field after the last word of the matching entry in a comma-separated list of declarations.
std::vector<Field> name_fields(std::vector<Field> fields, std::string_view declarations);
// A field for each name of a comma-separated list.
std::vector<Field> make_enumerators(std::string_view names);

// Any number of values. Up to kMaxAxes need no allocation.
template <class T>
class List {
 public:
  explicit List(int size) : size_(size), overflow_(size > kMaxAxes ? size : 0) {}

  int size() const { return size_; }
  T* begin() { return size_ > kMaxAxes ? overflow_.data() : inline_.data(); }
  const T* begin() const { return const_cast<List*>(this)->begin(); }
  T* end() { return begin() + size_; }
  const T* end() const { return begin() + size_; }
  const T& operator[](int64_t index) const {
    expect(index >= 0 && index < size_, "a longer list");
    return begin()[index];
  }

 private:
  int size_;
  std::array<T, kMaxAxes> inline_;
  std::vector<T> overflow_;
};

using Inputs = List<const View*>;

// How a type is read from an instruction, and how it appears in a signature.
template <class T>
struct Argument;

template <class T>
using ArgumentOf = Argument<std::remove_cvref_t<T>>;

template <>
struct Argument<Tensor> {
  static const Tensor& read(ArgumentReader& reader) { return reader.read_input(); }
  static Field describe() { return {"tensor"}; }
};

template <>
struct Argument<View> : Argument<Tensor> {
  static const View& read(ArgumentReader& reader) { return reader.read_input().view; }
};

template <>
struct Argument<const View*> : Argument<Tensor> {
  static const View* read(ArgumentReader& reader) { return &reader.read_input().view; }
};

template <>
struct Argument<Parameter> {
  static Parameter read(ArgumentReader& reader) { return reader.read_parameter(); }
  static Field describe() { return {"array"}; }
};

template <std::integral T>
struct Argument<T> {
  static T read(ArgumentReader& reader) { return T(reader.read_parameter().integer()); }
  static Field describe() { return {std::is_same_v<T, bool> ? "bool" : "int"}; }
};

template <std::floating_point T>
struct Argument<T> {
  static T read(ArgumentReader& reader) { return T(reader.read_parameter().real()); }
  static Field describe() { return {"float"}; }
};

template <class T>
  requires std::is_enum_v<T>
struct Argument<T> {
  static T read(ArgumentReader& reader) { return T(reader.read_parameter().integer()); }
  static Field describe() { return {"enum", make_enumerators(list_enumerators(T{}))}; }
};

template <class T, size_t kSize>
struct Argument<std::array<T, kSize>> {
  static std::array<T, kSize> read(ArgumentReader& reader) {
    std::array<T, kSize> items;
    for (T& item : items) item = Argument<T>::read(reader);
    return items;
  }
  static Field describe() { return {"tuple", std::vector(kSize, Argument<T>::describe())}; }
};

template <class T>
struct Argument<List<T>> {
  static List<T> read(ArgumentReader& reader) {
    List<T> items(reader.read_length());
    for (T& item : items) item = Argument<T>::read(reader);
    return items;
  }
  static Field describe() { return {"list", {Argument<T>::describe()}}; }
};

template <class T>
struct Argument<std::optional<T>> {
  static std::optional<T> read(ArgumentReader& reader) {
    return reader.read_length() ? std::optional(Argument<T>::read(reader)) : std::nullopt;
  }
  static Field describe() { return {"optional", {Argument<T>::describe()}}; }
};

// Inside a struct, lists the members that mirror a NamedTuple's fields.
#define STOKER_FIELDS(...)                                 \
  static constexpr const char* kFieldNames = #__VA_ARGS__; \
  auto tie_fields() { return std::tie(__VA_ARGS__); }

template <class T>
  requires requires { T::kFieldNames; }
struct Argument<T> {
  static T read(ArgumentReader& reader) {
    T value;
    std::apply([&]<class... M>(M&... members) { ((members = Argument<M>::read(reader)), ...); }, value.tie_fields());
    return value;
  }
  static Field describe() {
    const auto describe_all = []<class... M>(M&...) { return std::vector<Field>{Argument<M>::describe()...}; };
    return {"struct", name_fields(std::apply(describe_all, T{}.tie_fields()), T::kFieldNames)};
  }
};

using PrimitiveFunction = void (*)(Step& step, ArgumentReader& reader);

struct Primitive {
  PrimitiveFunction run;
  std::vector<Field> (*describe_arguments)();
  const char* declarations;

  std::vector<Field> make_signature() const { return name_fields(describe_arguments(), declarations); }
};

template <auto kFunction>
struct PrimitiveAdapter;

template <class... Types, void (*kFunction)(Step&, Types...)>
struct PrimitiveAdapter<kFunction> {
  // Braces evaluate a constructor's arguments from left to right. A function call leaves the order open.
  PrimitiveAdapter(Step& step, const Types&... arguments) { kFunction(step, arguments...); }

  static void run(Step& step, ArgumentReader& reader) { PrimitiveAdapter{step, ArgumentOf<Types>::read(reader)...}; }
  static std::vector<Field> describe() { return {ArgumentOf<Types>::describe()...}; }
};

// Returns true, so that it can initialize a static.
bool register_primitive(const char* name, Primitive primitive);
const Primitive& find_primitive(const std::string& name);
std::vector<std::string> list_primitives();

#define STOKER_PRIMITIVE(name, ...)                                                                                  \
  static void name##_primitive(Step& step, __VA_ARGS__);                                                             \
  static const bool name##_is_registered = register_primitive(                                                       \
      #name, {PrimitiveAdapter<name##_primitive>::run, PrimitiveAdapter<name##_primitive>::describe, #__VA_ARGS__}); \
  static void name##_primitive(Step& step, __VA_ARGS__)

}  // namespace stoker
