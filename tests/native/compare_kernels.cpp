// Runs every kernel on each instruction set that the processor has, and compares the results with the portable ones.
// The arguments, if any, are the instruction sets that must be found.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <limits>
#include <random>
#include <string>
#include <type_traits>
#include <vector>

#include "kernels/kernels.h"

namespace stoker {
namespace {

static_assert(sizeof(Kernels) == 9 * sizeof(void*), "Kernels has a new member: compare it here too");

constexpr int kLongest = 70;
// Outputs are this much longer than needed, so that a write past the end shows.
constexpr int kMargin = 64;
constexpr uint8_t kUnwritten = 0x5a;

#define STOKER_NAME(name) #name,
constexpr const char* kOperationNames[] = {STOKER_OPERATIONS(STOKER_NAME)};
#undef STOKER_NAME
constexpr const char* kTypeNames[] = {"u8",  "u16", "u32", "u64", "i8",  "i16",
                                      "i32", "i64", "f16", "f32", "f64", "bool"};

using Bytes = std::vector<uint8_t>;
using Floats = std::vector<float>;

std::mt19937_64 generator(1);
int passed = 0, failed = 0;

int between(int low, int high) { return low + int(generator() % (high - low + 1)); }

template <class Function>
auto generate_values(int64_t count, Function next) {
  std::vector<decltype(next())> values(count);
  for (int64_t i = 0; i < count; ++i) values[i] = next();
  return values;
}

// One value in two is a limit, a tie or not finite.
template <class T>
T any_value() {
  using Limits = std::numeric_limits<T>;
  if constexpr (std::is_same_v<T, bool>) {
    return between(0, 1);
  } else if constexpr (std::is_floating_point_v<T>) {
    // clang-format off
    const T special[] = {0, 0.49999997f, 0.5, 1.5, 2.5, 127.5, 254.5, 255.5, 32767.5, 65504, 65520, 65535.5, 0x1p-14,
                         0x1p-24, 0x1p-25, 0x1.002p0, 0x1.006p0, 0x1p31, 0x1p32, 0x1p63, 0x1p64, Limits::denorm_min(),
                         Limits::max(), Limits::infinity(), Limits::quiet_NaN()};
    // clang-format on
    const T value = between(0, 1) ? special[between(0, std::size(special) - 1)] : T(between(0, 300000)) / 1000;
    return between(0, 2) ? value : -value;
  } else if constexpr (std::is_integral_v<T>) {
    const T special[] = {Limits::min(), Limits::max(), T(-1), T(between(0, 65)), T(between(1, 9))};
    return between(0, 1) ? special[between(0, std::size(special) - 1)] : T(generator());
  } else {
    const uint16_t special[] = {0, 1, 0x3800, 0x4100, 0x5bfc, 0x7bff, 0x7c00, 0x7c01, 0x7e00};
    return {uint16_t(between(0, 1) ? special[between(0, std::size(special) - 1)] | between(0, 1) << 15 : generator())};
  }
}

Bytes any_values(DType dtype, int64_t count) {
  Bytes bytes(count * item_size(dtype));
  visit_type(dtype, [&]<class T>(T) {
    for (int64_t i = 0; i < count; ++i) reinterpret_cast<T*>(bytes.data())[i] = any_value<T>();
  });
  return bytes;
}

Bytes byte_pixels(int64_t count) {
  return generate_values(count, [] { return uint8_t(generator()); });
}

// Whole numbers, and now and then one that is not finite.
Floats float_pixels(int64_t count) {
  const float special[] = {NAN, INFINITY, -INFINITY};
  return generate_values(count, [&] { return between(0, 99) ? float(between(-20, 275)) : special[between(0, 2)]; });
}

// With sixteenths no sum is rounded, so fused and separate arithmetic agree exactly, and many results are ties.
Floats weights(int64_t count, bool exact) {
  return generate_values(count, [&] { return exact ? between(-8, 16) / 16.0f : between(-500, 1000) / 997.0f; });
}

Bytes unwritten(DType dtype, int64_t count) { return Bytes(count * item_size(dtype) + kMargin, kUnwritten); }
float* floats_in(Bytes& bytes) { return reinterpret_cast<float*>(bytes.data()); }

// Which not-a-number arithmetic gives depends on the order of the operands, so all count as equal.
template <class T>
bool agree(const Bytes& got, const Bytes& expected, double tolerance = 0) {
  if (got.size() != expected.size() || !std::equal(got.end() - kMargin, got.end(), expected.end() - kMargin))
    return false;
  for (size_t at = 0; at + kMargin < got.size(); at += sizeof(T)) {
    if (!std::memcmp(&got[at], &expected[at], sizeof(T))) continue;
    const double a = *reinterpret_cast<const T*>(&got[at]), b = *reinterpret_cast<const T*>(&expected[at]);
    if (!(std::isnan(a) && std::isnan(b)) && !(std::fabs(a - b) < tolerance)) return false;
  }
  return true;
}

struct Comparison {
  const Kernels &tested, &portable;
  int length;
  bool exact;

  void report(const std::string& what, bool agreed) const {
    if (agreed) return void(++passed);
    if (++failed <= 30) std::printf("FAILED %s: %s, length %d\n", tested.name, what.c_str(), length);
  }

  // `run` takes the kernels and an output of `count` elements, which are u8 or f32.
  template <class Run>
  void sums(const std::string& what, DType dtype, int64_t count, Run run) const {
    Bytes got = unwritten(dtype, count), expected = got;
    run(tested, got);
    run(portable, expected);
    report(what + (exact ? ", exact" : ", rounded"), dtype == DType::u8
                                                         ? agree<uint8_t>(got, expected, exact ? 0 : 1.5)
                                                         : agree<float>(got, expected, exact ? 0 : 1e-3));
  }

  void elementwise(Operation operation, DType operand, DType result, bool converts) const {
    const std::string what =
        std::string(kOperationNames[int(operation)]) + " " + kTypeNames[int(operand)] + " " + kTypeNames[int(result)];
    const Elementwise ours = tested.elementwise(operation, operand, result);
    const Elementwise theirs = portable.elementwise(operation, operand, result);
    if (!ours && !theirs) return;
    if (!ours || !theirs) return report(what + " is missing", false);
    const Bytes left = any_values(operand, length), right = any_values(operand, length);
    Bytes got = unwritten(result, length), expected = got;
    const bool finished = ours(got.data(), left.data(), right.data(), length);
    if (finished != theirs(expected.data(), left.data(), right.data(), length)) return report(what + " status", false);
    report(what, !converts && result == DType::f32   ? agree<float>(got, expected)
                 : !converts && result == DType::f64 ? agree<double>(got, expected)
                                                     : got == expected);
  }

  void all_elementwise() const {
    for (int index = 0; index < int(std::size(kOperationNames)); ++index) {
      using enum Operation;
      const auto operation = Operation(index);
      for (int operand = 0; operand < kDTypeCount; ++operand) {
        if (operation == convert_ || operation == saturate_) {
          for (int result = 0; result < kDTypeCount; ++result)
            elementwise(operation, DType(operand), DType(result), true);
        } else {
          const bool compares = operation >= equal_ && operation <= less_equal_;
          elementwise(operation, DType(operand), compares ? DType::boolean : DType(operand), false);
        }
      }
    }
  }

  void sum_rows(DType dtype, int support) const {
    const Bytes bytes = byte_pixels(support * length);
    const Floats floats = float_pixels(support * length), factors = weights(support, exact);
    const auto* source = dtype == DType::u8 ? (const char*)bytes.data() : (const char*)floats.data();
    const auto offsets = generate_values(support, [&] { return between(0, support - 1) * length * item_size(dtype); });
    sums("sum_rows", DType::f32, length, [&](const Kernels& kernels, Bytes& output) {
      kernels.sum_rows(floats_in(output), source, dtype, {offsets.data(), factors.data(), support}, length);
    });
  }

  void resample_strip(DType dtype, int support, int channels) const {
    const int64_t input_width = between(1, kLongest), row = length * channels;
    const int64_t pitch = (input_width * channels + kStripRows - 1) / kStripRows * kStripRows;
    const Floats input = float_pixels(kStripRows * pitch), factors = weights(length * support, exact);
    const auto offsets =
        generate_values(length * support, [&] { return int64_t(between(0, input_width - 1)) * channels; });
    sums("resample_strip", dtype, kStripRows * (row + 1), [&](const Kernels& kernels, Bytes& output) {
      char* rows[kStripRows];
      for (int r = 0; r < kStripRows; ++r) rows[r] = (char*)output.data() + r * (row + 1) * item_size(dtype);
      Floats work(kStripRows * (pitch + row));
      kernels.resample_strip(rows, dtype, input.data(), pitch, {offsets.data(), factors.data(), support}, length,
                             channels, work.data());
    });
  }

  void scale_and_shift() const {
    const Floats values = float_pixels(length), scale = weights(length, exact), bias = float_pixels(length);
    sums("scale_and_shift", DType::f32, length, [&](const Kernels& kernels, Bytes& output) {
      std::copy(values.begin(), values.end(), floats_in(output));
      kernels.scale_and_shift(floats_in(output), scale.data(), bias.data(), length);
    });
  }

  void split_rgb(bool mirrored) const {
    const Bytes pixels = byte_pixels(3 * length);
    const Floats scale = weights(3, exact), bias = weights(3, exact);
    const uint8_t* first = pixels.data() + (mirrored && length ? 3 * (length - 1) : 0);
    sums("split_rgb", DType::f32, 3 * (length + 1), [&](const Kernels& kernels, Bytes& output) {
      float* const planes[] = {floats_in(output), floats_in(output) + length + 1, floats_in(output) + 2 * (length + 1)};
      kernels.split_rgb(planes, first, mirrored, scale.data(), bias.data(), length);
    });
  }

  // For odd lengths the rows are equal, as for grey.
  Floats color_matrix(int inputs, int outputs) const {
    Floats matrix = weights(outputs * (inputs + 1), exact);
    for (int i = inputs + 1; length % 2 && i < std::ssize(matrix); ++i) matrix[i] = matrix[i - inputs - 1];
    return matrix;
  }

  void mix_channels(int inputs, int outputs) const {
    const Floats pixels = float_pixels(inputs * length);
    const Floats matrix = color_matrix(inputs, outputs);
    sums("mix_channels", DType::f32, outputs * length, [&](const Kernels& kernels, Bytes& output) {
      kernels.mix_channels(floats_in(output), pixels.data(), matrix.data(), inputs, outputs, length);
    });
  }

  void mix_rgb(int outputs) const {
    const Bytes pixels = byte_pixels(3 * length);
    const Floats matrix = color_matrix(3, outputs);
    sums("mix_rgb", DType::u8, outputs * length, [&](const Kernels& kernels, Bytes& output) {
      kernels.mix_rgb(output.data(), pixels.data(), matrix.data(), outputs, length);
    });
  }

  void all() const {
    all_elementwise();
    for (DType dtype : {DType::u8, DType::f32}) {
      for (int support : {1, 2, 3, 4, 5, 6, 7, 8, 9}) {
        sum_rows(dtype, support);
        for (int channels = 1; channels <= 4; ++channels) resample_strip(dtype, support, channels);
      }
    }
    scale_and_shift();
    for (bool mirrored : {false, true}) split_rgb(mirrored);
    for (int inputs : {1, 3, 4})
      for (int outputs : {1, 3, 4}) mix_channels(inputs, outputs);
    for (int outputs : {1, 3}) mix_rgb(outputs);
  }
};

}  // namespace
}  // namespace stoker

int main(int count, char** arguments) {
  using namespace stoker;
  std::vector<std::string> found;
  for (const Kernels* tested : supported_kernels()) {
    std::printf("Instruction set: %s\n", found.emplace_back(tested->name).c_str());
    // Portable code is run against itself too, which shows that the processor has all its instructions.
    for (int length = 0; length <= kLongest; ++length)
      for (bool exact : {true, false}) Comparison{*tested, *supported_kernels().back(), length, exact}.all();
  }
  if (count > 1 && found != std::vector<std::string>(arguments + 1, arguments + count)) {
    std::printf("FAILED: those are not the instruction sets that were expected\n");
    ++failed;
  }
  std::printf("kernels: %d passed, %d failed\n", passed, failed);
  return failed != 0;
}
