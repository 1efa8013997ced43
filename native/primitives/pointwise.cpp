// Primitives whose every output depends on one element, or one pixel, of each input.

#include <algorithm>
#include <cstring>
#include <utility>

#include "kernels/kernels.h"
#include "primitives/step.h"

namespace stoker::primitives {
namespace {

// Elements that go through all of an expression's instructions while they are in the first-level cache.
constexpr int64_t kTile = 512;
constexpr int64_t kWidestItem = 8;

// Where an instruction reads or writes. Temporaries and repeated scalars stay in place from tile to tile.
struct Register {
  char* data;
  int64_t item_stride;
};

View broadcast(const View& source, const View& target) {
  View view = target.as_type(source.dtype);
  view.data = source.data;
  for (int axis = target.ndim - 1, from = source.ndim - 1; axis >= 0; --axis, --from) {
    const bool repeated = from < 0 || source.shape[from] == 1;
    expect(repeated || source.shape[from] == target.shape[axis], "operands that broadcast");
    view.strides[axis] = repeated ? 0 : source.strides[from];
  }
  return view;
}

template <class Entry>
void look_up_bytes(char* output, const char* indices, const char* entries, int64_t count) {
  Entry table[256];
  std::memcpy(table, entries, sizeof table);
  Entry* __restrict result = reinterpret_cast<Entry*>(output);
#pragma GCC unroll 8
  for (int64_t i = 0; i < count; ++i) result[i] = table[uint8_t(indices[i])];
}

}  // namespace

// Registers are numbered: the inputs, the output, the temporaries.
// The code has six numbers an instruction: operation, operand type, result type, and the result, left and right
// registers.
STOKER_PRIMITIVE(expression) {
  const int64_t temporaries = step.integer();
  const Parameter code = step.parameter();
  const View& output = step.output();
  const int64_t total = output.volume(), tile = std::min(kTile, total), inputs = step.input_count();

  char* spare = step.scratch<char>((inputs + temporaries) * tile * kWidestItem);
  const auto next_spare = [&] { return std::exchange(spare, spare + tile * kWidestItem); };
  std::vector<Register> registers;
  for (int i = 0; i < inputs; ++i) {
    const View& input = step.input(i);
    const int64_t item = item_size(input.dtype);
    if (input.volume() == 1) {
      char* repeated = next_spare();
      std::memcpy(repeated, input.data, item);
      for (int64_t filled = 1; filled < tile; filled *= 2)
        std::memcpy(repeated + filled * item, repeated, std::min(filled, tile - filled) * item);
      registers.push_back({repeated, 0});
    } else {
      registers.push_back({step.dense(broadcast(input, output)).data, item});
    }
  }
  registers.push_back({output.data, item_size(output.dtype)});
  for (int64_t i = 0; i < temporaries; ++i) registers.push_back({next_spare(), 0});

  struct Instruction {
    Elementwise loop;
    Register result, left, right;
  };
  std::vector<Instruction> instructions;
  for (int64_t at = 0; at < code.size; at += 6) {
    const Elementwise loop =
        kernels().elementwise(Operation(code.integer(at)), DType(code.integer(at + 1)), DType(code.integer(at + 2)));
    expect(loop, "an operation that is defined for its type");
    instructions.push_back({loop, registers.at(code.integer(at + 3)), registers.at(code.integer(at + 4)),
                            registers.at(code.integer(at + 5))});
  }
  for (int64_t start = 0; start < total; start += tile) {
    const auto at = [start](Register place) { return place.data + start * place.item_stride; };
    for (const auto& [loop, result, left, right] : instructions)
      if (!loop(at(result), at(left), at(right), std::min(tile, total - start)))
        throw SampleError("an integer was divided by zero");
  }
}

STOKER_PRIMITIVE(lookup) {
  const View table = step.dense(step.input(1));
  const View& output = step.output();
  const int64_t item = item_size(table.dtype), count = output.volume();
  expect(step.input(0).volume() == count && table.dtype == output.dtype, "a result of the indices' shape");
  if (step.input(0).dtype == DType::u8 && table.volume() >= 256) {
    const auto look_up = item == 1   ? look_up_bytes<uint8_t>
                         : item == 2 ? look_up_bytes<uint16_t>
                         : item == 4 ? look_up_bytes<uint32_t>
                                     : look_up_bytes<uint64_t>;
    return look_up(output.data, step.dense(step.input(0)).data, table.data, count);
  }
  const auto* indices = reinterpret_cast<const int64_t*>(step.dense_as(step.input(0), DType::i64).data);
  for (int64_t i = 0; i < count; ++i) {
    expect(indices[i] >= 0 && indices[i] < table.volume(), "an index inside the table");
    std::memcpy(output.data + i * item, table.data + indices[i] * item, item);
  }
}

STOKER_PRIMITIVE(color_matrix) {
  const View& output = step.output();
  const int last = output.ndim - 1, outputs = int(output.shape[last]), inputs = int(step.input().shape[last]);
  expect(step.input().volume(0, last) == output.volume(0, last), "a result with the source's pixels");
  const Parameter entries = step.parameter();
  float* matrix = step.scratch<float>(outputs * (inputs + 1));
  for (int i = 0; i < outputs * (inputs + 1); ++i) matrix[i] = float(entries.real(i));

  // Row by row, so that a crop is read in place.
  const int row_axis = step.input().is_dense() ? 0 : std::max(0, last - 1);
  const View source = step.dense(step.input(), row_axis);
  const int64_t width = source.volume(row_axis, last);
  const bool bytes = source.dtype == DType::u8 && output.dtype == DType::u8;
  float* before = step.scratch<float>(kTile * (inputs + outputs));
  float* after = before + kTile * inputs;
  for (int64_t row = 0, rows = source.volume(0, row_axis); row < rows; ++row) {
    char *from = source.block(row, row_axis), *to = output.block(row, row_axis);
    if (bytes && inputs == 3 && (outputs == 3 || outputs == 1)) {
      kernels().mix_rgb(reinterpret_cast<uint8_t*>(to), reinterpret_cast<uint8_t*>(from), matrix, outputs, width);
      continue;
    }
    for (int64_t x = 0; x < width; x += kTile) {
      const int64_t count = std::min(kTile, width - x);
      convert_run(before, DType::f32, from + x * inputs * item_size(source.dtype), source.dtype, count * inputs);
      kernels().mix_channels(after, before, matrix, inputs, outputs, count);
      convert_run(to + x * outputs * item_size(output.dtype), output.dtype, after, DType::f32, count * outputs);
    }
  }
}

}  // namespace stoker::primitives
