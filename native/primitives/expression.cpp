// Element-wise arithmetic. A tile of elements goes through all instructions while it is in the first-level cache.

#include "kernels/expression.h"

#include <algorithm>
#include <bit>
#include <memory_resource>
#include <numeric>
#include <utility>

#include "kernels/movement.h"
#include "primitives/broadcast_runs.h"
#include "runtime/primitive.h"
#include "runtime/streaming.h"

namespace stoker::primitives {
namespace {

constexpr int64_t kTileBytes = 4096;
// Up to this many instructions take less time than the memory that they read and write.
constexpr size_t kFewInstructions = 4;

// The lists are made for each sample, and for a small tensor malloc would take longer than the arithmetic.
using Arena = std::pmr::monotonic_buffer_resource;
using std::pmr::vector;

// Where an instruction reads or writes. An operand that broadcasts is never expanded beyond a tile, or one period.
struct Register {
  enum Kind {
    whole,      // as long as the result
    temporary,  // as long as a tile
    single,     // one number, repeated in `tile` as far as it is read
    periodic,   // `run` elements over and over, such as one for each channel of HWC
    repeated,   // each element `run` times, such as one for each pixel of HWC
  };

  Kind kind = temporary;
  char* tile = nullptr;
  char* data = nullptr;
  int64_t item = 0, run = 0;

  void move_to(int64_t start, int64_t count) {
    if (kind == whole) tile = data + start * item;
    if (kind == periodic) tile = data + start % run * item;
    if (kind != repeated) return;
    // A tile may start and end inside an element's run.
    const int64_t head = std::min(run - start % run, count), middle = (count - head) / run, tail = (count - head) % run;
    const char* source = data + start / run * item;
    const auto repeat_each = expression_kernels().repeat_each;
    repeat_each(tile, source, item, head, 1);
    repeat_each(tile + head * item, source + item, item, run, middle);
    if (tail) repeat_each(tile + (count - tail) * item, source + (1 + middle) * item, item, tail, 1);
  }
};

Register make_operand(Step& step, View view, int64_t tile) {
  const int64_t item = item_size(view.dtype);
  // Only the axes from `first` to before `last` have more than one value.
  const auto repeats = [&](int axis) { return view.shape[axis] == 1 || view.strides[axis] == 0; };
  int first = 0, last = view.ndim;
  while (first < last && repeats(first)) ++first;
  while (first < last && repeats(last - 1)) --last;
  if (first == last) return {Register::single, nullptr, view.data, item};
  if (view.volume(0, first) > 1) {
    const int64_t period = view.volume(first);
    const int64_t periods = std::min(view.volume(0, first), 1 + (tile + period - 1) / period);
    std::fill_n(view.shape.begin(), first, 1);
    view.shape[0] = periods, view.strides[0] = 0;
    return {Register::periodic, nullptr, step.dense(view).data, item, period};
  }
  const int64_t run = view.volume(last);
  view.ndim = last;
  return {run > 1 ? Register::repeated : Register::whole, nullptr, step.dense(view).data, item, run};
}

struct Instruction {
  Operation operation;
  DType operand_type, result_type;
  size_t result, left, right;
  bool outlives_next = false;  // whether the result is read after the next instruction
};

vector<Instruction> decode_instructions(const Parameter& code, size_t registers, Arena& arena) {
  vector<Instruction> instructions(&arena);
  instructions.reserve(code.size / 6);
  for (int64_t at = 0; at < code.size; at += 6) {
    const auto field = [&](int index) { return size_t(code.integer(at + index)); };
    expect(field(1) < kDTypeCount && field(2) < kDTypeCount && std::max({field(3), field(4), field(5)}) < registers,
           "types and registers that exist");
    instructions.push_back({Operation(field(0)), DType(field(1)), DType(field(2)), field(3), field(4), field(5)});
  }
  vector<char> needed(registers, &arena);
  for (size_t i = instructions.size(); i-- > 1;) {
    needed[instructions[i].result] = false;
    instructions[i - 1].outlives_next = needed[instructions[i - 1].result];
    needed[instructions[i].left] = needed[instructions[i].right] = true;
  }
  return instructions;
}

// One call of a kernel: a single instruction, or a chain of them from `left` through some steps.
struct Pass {
  Elementwise loop;
  Chain chain;
  size_t result, left, right;
  size_t first_chain_step = 0, chain_steps = 0;
};

struct Passes {
  vector<Pass> list;
  vector<ChainStep> chain_steps;
  vector<size_t> operand_registers;

  Passes(const vector<Instruction>& instructions, const vector<Register>& registers, Arena& arena)
      : list(&arena), chain_steps(&arena), operand_registers(&arena) {
    list.reserve(instructions.size());
    const Instruction* previous = nullptr;
    for (const Instruction& instruction : instructions) {
      const auto [operation, operand_type, result_type, result, left, right, outlives_next] = instruction;
      const bool single_left = registers[left].kind == Register::single;
      const Chain chain = expression_kernels().chain(operation, operand_type);
      const bool continues = chain && previous && list.back().chain == chain && !previous->outlives_next &&
                             (left == previous->result) != (right == previous->result);
      previous = &instruction;
      if (!chain || (single_left && registers[right].kind == Register::single)) {
        const Elementwise loop = kernels().elementwise(operation, operand_type, result_type);
        expect(loop, "an operation that is defined for its type");
        list.push_back({loop, nullptr, result, left, right});
        continue;
      }
      const bool reversed = continues ? right == list.back().result : single_left;
      if (!continues) list.push_back({nullptr, chain, result, reversed ? right : left, 0, chain_steps.size()});
      list.back().result = result, ++list.back().chain_steps;
      operand_registers.push_back(reversed ? left : right);
      chain_steps.push_back(
          {operation, reversed, registers[operand_registers.back()].kind == Register::single, nullptr});
    }
  }
};

// Gives memory to the registers that hold no more than a tile.
void allocate(Step& step, vector<Register>& registers, const Passes& passes, int64_t tile, int64_t widest_item,
              Arena& arena) {
  const int64_t tile_bytes = (tile * widest_item + 63) / 64 * 64;
  vector<int64_t> sizes(registers.size(), &arena);
  for (size_t i = 0; i < registers.size(); ++i)
    if (registers[i].kind == Register::single) sizes[i] = kMaxVectorBytes;
  const auto uses = [&](size_t i) {
    if (registers[i].kind != Register::whole && registers[i].kind != Register::periodic) sizes[i] = tile_bytes;
  };
  for (const Pass& pass : passes.list) uses(pass.result), uses(pass.left), uses(pass.loop ? pass.right : pass.left);
  for (size_t i = 0; i < passes.chain_steps.size(); ++i)
    if (!passes.chain_steps[i].single) uses(passes.operand_registers[i]);

  const int64_t bytes = std::accumulate(sizes.begin(), sizes.end(), int64_t{1});
  char* spare = bytes < kTileBytes ? static_cast<char*>(arena.allocate(bytes, 64)) : step.scratch<char>(bytes);
  for (size_t i = 0; i < registers.size(); ++i) {
    Register& target = registers[i];
    target.tile = std::exchange(spare, spare + sizes[i]);
    if (target.kind == Register::single)
      expression_kernels().repeat_each(target.tile, target.data, target.item, sizes[i] / target.item, 1);
  }
}

}  // namespace

// Registers are numbered: the operands, the output, the temporaries.
// The code has six numbers an instruction: operation, operand type, result type, and the result, left and right
// registers.
STOKER_PRIMITIVE(expression, const Inputs& operands, int64_t temporaries, Parameter code) {
  const size_t register_count = operands.size() + 1 + temporaries;
  char stack_memory[2 * kTileBytes];
  Arena arena(stack_memory, sizeof stack_memory);
  const vector<Instruction> instructions = decode_instructions(code, register_count, arena);
  const View& output = step.output();
  int64_t widest_item = 1;
  for (const Instruction& instruction : instructions)
    widest_item = std::max({widest_item, item_size(instruction.operand_type), item_size(instruction.result_type)});
  const bool streams = step.streams();
  const int64_t item = item_size(output.dtype), total = output.volume();
  int64_t tile = std::min(kTileBytes / widest_item, total);

  vector<Register> registers(&arena);
  registers.reserve(register_count);
  for (const View* operand : operands) registers.push_back(make_operand(step, broadcast_to(*operand, output), tile));
  const bool waits_for_memory = streams && instructions.size() <= kFewInstructions &&
                                std::ranges::count(registers, Register::whole, &Register::kind) > 0;
  if (waits_for_memory) tile = std::min(tile, kPieceBytes / item);
  registers.push_back({streams ? Register::temporary : Register::whole, nullptr, output.data, item});
  registers.resize(register_count);
  Passes passes(instructions, registers, arena);
  allocate(step, registers, passes, tile, widest_item, arena);

  const auto stream_run = movement_kernels().stream_run;
  const auto compute = [&](int64_t start, int64_t count) {
    for (Register& target : registers) target.move_to(start, count);
    for (size_t i = 0; i < passes.chain_steps.size(); ++i)
      passes.chain_steps[i].operand = registers[passes.operand_registers[i]].tile;
    for (const Pass& pass : passes.list) {
      char *result = registers[pass.result].tile, *left = registers[pass.left].tile;
      if (pass.chain) {
        pass.chain(result, left, &passes.chain_steps[pass.first_chain_step], pass.chain_steps, count);
      } else if (!pass.loop(result, left, registers[pass.right].tile, count)) {
        throw SampleError("an integer was divided by zero");
      }
    }
    if (streams) stream_run(output.data + start * item, registers[operands.size()].tile, count * item);
  };
  if (waits_for_memory) {
    const int shift = std::countr_zero(uint64_t(item));
    return for_each_piece(output.data, output.bytes(), tile * item,
                          [&](int64_t start, int64_t bytes) { compute(start >> shift, bytes >> shift); });
  }
  for (int64_t start = 0; start < total; start += tile) compute(start, std::min(tile, total - start));
}

}  // namespace stoker::primitives
