// The tables that say which rows of a tensor are selected. See GatherRuns.
#pragma once

#include <algorithm>
#include <initializer_list>

#include "runtime/primitive.h"

namespace stoker {

// Fills a step's result with a run table.
class RunWriter {
 public:
  RunWriter(Step& step, int64_t most_runs, int columns) : columns_(columns) {
    const View& table = step.expected();
    expect(table.dtype == DType::i32 && table.ndim == 2 && table.shape[0] == most_runs + 1 && table.shape[1] == columns,
           "a row for each run");
    header_ = reinterpret_cast<int32_t*>(step.output().data);
    std::fill_n(header_, table.volume(), 0);
  }

  int32_t total_length() const { return header_[1]; }

  // A start, a length, and the table's further columns.
  void add(std::initializer_list<int32_t> run) {
    std::copy(run.begin(), run.end(), header_ + int64_t(++header_[0]) * columns_);
    header_[1] += run.begin()[1];
  }

 private:
  int32_t* header_;
  int columns_;
};

}  // namespace stoker
