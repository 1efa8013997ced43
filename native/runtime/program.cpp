#include "runtime/program.h"

#include <algorithm>
#include <cstring>

#include "runtime/streaming.h"

namespace stoker {
namespace {

// Far beyond any machine's memory, and far from overflow in sums and strides.
constexpr double kMaxBytes = 0x1p46;
constexpr int64_t kScratchIdleTicks = 256;  // samples
// Reading the clock for every instruction of every row would slow tiny samples down.
constexpr int64_t kTimedRows = 32;
// A short file can claim a huge image. Clearing its slot would bring all those pages into memory, for nobody to read.
constexpr int64_t kMaxClearedBytes = int64_t{4} << 20;

}  // namespace

BufferPool& get_thread_scratch() {
  thread_local const auto pool = std::make_shared<BufferPool>(kScratchIdleTicks, BufferPool::Fit::kAny);
  return *pool;
}

void Program::add(const std::string& primitive, DType dtype, std::vector<int> shape, Arguments arguments, int guard) {
  expect(shape.size() <= kMaxAxes, "fewer axes");
  for (const int input : arguments.inputs)
    expect(input >= 0 && input < std::ssize(instructions_), "inputs to come first");
  for (const int length : arguments.lengths) expect(length >= 0, "the length of a list");
  for (const auto& columns : {shape, arguments.parameters, {guard}})
    for (const int column : columns) columns_needed_ = std::max(columns_needed_, column + 1);
  instructions_.push_back(
      {find_primitive(primitive).run, primitive == "select", dtype, shape, arguments, guard, -1, {}});
}

void Program::set_outputs(std::vector<int> tensors) {
  outputs_ = std::move(tensors);
  for (int i = 0; i < std::ssize(outputs_); ++i) instructions_.at(outputs_[i]).output = i;
  std::vector<int> last_reader(instructions_.size());
  for (int i = 0; i < std::ssize(instructions_); ++i) {
    last_reader[i] = i;
    for (const int input : instructions_[i].arguments.inputs) last_reader[input] = i;
  }
  for (int i = 0; i < std::ssize(instructions_); ++i) instructions_[last_reader[i]].releases.push_back(i);
}

Launch::Launch(const Program& program, int64_t rows, Column wanted, const std::vector<Column>& columns,
               const std::function<Buffer(int64_t)>& allocate)
    : Job(rows), program_(program), wanted_(wanted), columns_(program.constants_) {
  columns_.insert(columns_.end(), columns.begin(), columns.end());
  expect(std::ssize(columns_) >= program.columns_needed_, "all of the program's columns");
  for (const int tensor : program.outputs_) {
    const Program::Instruction& instruction = program.instructions_[tensor];
    Output& output = outputs.emplace_back(Output{{}, {}, {0}});
    output.shapes.reserve(rows * instruction.shape.size()), output.offsets.reserve(rows + 1);
    View view;
    for (int64_t row = 0; row < rows; ++row) {
      bool computed = wanted_[row].integer() && is_active(instruction, row);
      try {
        if (computed) describe(instruction, row, view);
      } catch (const SampleError&) {
        computed = false;  // the row meets the same error when it runs, and reports it then
      }
      int64_t bytes = item_size(instruction.dtype);
      for (const int column : instruction.shape) {
        output.shapes.push_back(computed || column < std::ssize(program.constants_) ? columns_[column][row].integer()
                                                                                    : 0);
        if (output.shapes.back() < 0 || double(bytes) * double(output.shapes.back()) > kMaxBytes)
          throw std::bad_alloc();
        bytes *= output.shapes.back();
      }
      output.offsets.push_back(output.offsets.back() + bytes);
      if (double(output.offsets.back()) > kMaxBytes) throw std::bad_alloc();
    }
    output.memory = allocate(output.offsets.back());
  }
}

void Launch::set_counters(int64_t* counters, int64_t count) {
  expect(count == std::ssize(program_.instructions_), "a counter for each instruction");
  counters_ = counters;
}

bool Launch::is_active(const Program::Instruction& instruction, int64_t row) const {
  return instruction.guard < 0 || columns_[instruction.guard][row].integer();
}

// Sets a dense result's type, shape and strides. In place, since making and copying a view takes longer than that.
void Launch::describe(const Program::Instruction& instruction, int64_t row, View& view) const {
  view.dtype = instruction.dtype, view.ndim = int(instruction.shape.size());
  double bytes = double(item_size(view.dtype));
  for (int axis = 0; axis < view.ndim; ++axis) {
    view.shape[axis] = columns_[instruction.shape[axis]][row].integer();
    if (view.shape[axis] < 0) throw SampleError("the result would have a negative size");
    bytes *= double(std::max<int64_t>(view.shape[axis], 1));
  }
  if (bytes > kMaxBytes) throw SampleError("the result would be too large for any memory");
  int64_t stride = item_size(view.dtype);
  for (int axis = view.ndim - 1; axis >= 0; stride *= view.shape[axis--]) view.strides[axis] = stride;
}

void Launch::clear(int output, int64_t row, int64_t limit) {
  const std::vector<int64_t>& offsets = outputs[output].offsets;
  if (const int64_t size = offsets[row + 1] - offsets[row]; size <= limit)
    std::memset(outputs[output].memory.get() + offsets[row], 0, size);
}

void Launch::run_row(int64_t row, int& step) {
  const auto clear_all = [&] {
    for (int output = 0; output < std::ssize(outputs); ++output) clear(output, row, kMaxClearedBytes);
  };
  if (!wanted_[row].integer()) return clear_all();
  try {
    run_instructions(row, step);
  } catch (...) {
    clear_all();
    throw;
  }
}

void Launch::run_instructions(int64_t row, int& step) {
  const auto& instructions = program_.instructions_;
  BufferPool& scratch = get_thread_scratch();
  scratch.tick();

  std::vector<char*> slots(instructions.size());
  for (int i = int(instructions.size()) - 1; i >= 0; --i) {
    const Program::Instruction& instruction = instructions[i];
    if (instruction.output >= 0)
      slots[i] = outputs[instruction.output].memory.get() + outputs[instruction.output].offsets[row];
    // The branch that a row takes writes into the slot of the merged result.
    if (slots[i] && instruction.selects && is_active(instruction, row)) {
      const int chosen =
          instruction.arguments.inputs[columns_[instruction.arguments.parameters[0]][row].integer() ? 0 : 1];
      if (instructions[chosen].output < 0) slots[chosen] = slots[i];
    }
  }

  using Clock = std::chrono::steady_clock;
  const bool timed = counters_ && row % ((rows() + kTimedRows - 1) / kTimedRows) == 0;
  Clock::time_point last = timed ? Clock::now() : Clock::time_point();
  std::vector<Tensor> tensors(instructions.size(), Tensor());
  for (step = 0; step < std::ssize(instructions); ++step) {
    const Program::Instruction& instruction = instructions[step];
    Tensor& result = tensors[step];
    if (is_active(instruction, row)) {
      result.view.data = slots[step];
      describe(instruction, row, result.view);
      const View slot = result.view;
      if (slot.volume() > 0) {
        for (const int input : instruction.arguments.inputs)
          expect(instruction.selects || is_active(instructions[input], row), "inputs that exist");
        const bool read_later = instruction.output >= 0 && !std::ranges::count(instruction.releases, step);
        Step context(result, scratch, slot.data && !read_later && is_worth_streaming(slot.bytes(), rows()));
        ArgumentReader reader(instruction.arguments, tensors.data(), columns_.data(), row);
        instruction.primitive(context, reader);
        if (context.warning()) warn({row, step, context.warning()});
        if (slot.data && result.view.data != slot.data) {
          expect(result.view.shape == slot.shape && result.view.dtype == slot.dtype, "a result of the planned shape");
          (context.streams() ? stream_elements : copy_elements)(slot, result.view);
          result = {slot, {}};
        }
        if (timed) {
          const Clock::time_point now = Clock::now();
          __atomic_fetch_add(counters_ + step, std::chrono::nanoseconds(now - last).count(), __ATOMIC_RELAXED);
          last = now;
        }
      }
    } else if (instruction.output >= 0) {
      clear(instruction.output, row);
    }
    for (const int tensor : instruction.releases) tensors[tensor].memory.reset();
  }
}

}  // namespace stoker
