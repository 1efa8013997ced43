#pragma once

#include <functional>
#include <string>
#include <vector>

#include "runtime/primitive.h"
#include "runtime/threads.h"

namespace stoker {

// One segment's primitives, in order. Instruction `i` makes tensor `i`; shapes and parameters are column numbers.
class Program {
 public:
  struct Instruction {
    PrimitiveFunction primitive;
    bool selects;  // it reads only one of its inputs
    DType dtype;
    std::vector<int> shape;
    Arguments arguments;
    int guard;                  // the column that says which rows run it, or -1 for all
    int output = -1;            // its index among the outputs, or -1
    std::vector<int> releases;  // the tensors that nothing later reads
  };

  // `constants` are the first columns, and outlive the program. The others arrive with each batch.
  explicit Program(std::vector<Column> constants) : constants_(std::move(constants)) {}
  void add(const std::string& primitive, DType dtype, std::vector<int> shape, Arguments arguments, int guard);
  void set_outputs(std::vector<int> tensors);

 private:
  friend class Launch;
  std::vector<Column> constants_;
  std::vector<Instruction> instructions_;
  std::vector<int> outputs_;
  int columns_needed_ = 0;
};

// The pool from which the calling thread's rows take their intermediates.
BufferPool& get_thread_scratch();

// A program's run over one batch. Each row goes through all its primitives on one thread, straight into its slots.
class Launch : public Job {
 public:
  // The samples lie back to back. Those that are not computed are zero, and so are their variable extents. A large
  // sample of a row that has failed is left as it is.
  struct Output {
    Buffer memory;
    std::vector<int64_t> shapes;   // rows x ndim
    std::vector<int64_t> offsets;  // rows + 1, in bytes
  };

  // `wanted` says which rows run at all. The program and the columns outlive the launch. `allocate` gives the memory
  // for each output in turn.
  Launch(const Program& program, int64_t rows, Column wanted, const std::vector<Column>& columns,
         const std::function<Buffer(int64_t)>& allocate);

  // Adds the nanoseconds that each instruction takes, in some of the rows, to counters that outlive the launch.
  void set_counters(int64_t* counters, int64_t count);

  std::vector<Output> outputs;

 private:
  void run_row(int64_t row, int& step) override;
  void run_instructions(int64_t row, int& step);
  bool is_active(const Program::Instruction& instruction, int64_t row) const;
  void describe(const Program::Instruction& instruction, int64_t row, View& view) const;
  void clear(int output, int64_t row, int64_t limit = INT64_MAX);

  const Program& program_;
  Column wanted_;
  std::vector<Column> columns_;
  int64_t* counters_ = nullptr;
};

}  // namespace stoker
