#pragma once

#include <string>
#include <vector>

#include "runtime/buffers.h"
#include "runtime/threads.h"

namespace stoker {

// Reads whole files. One that cannot be read has size 0.
class FileRead : public Job {
 public:
  FileRead(std::vector<std::string> paths, std::shared_ptr<BufferPool> pool)
      : Job(int64_t(paths.size())),
        contents(paths.size()),
        sizes(paths.size()),
        paths_(std::move(paths)),
        pool_(pool) {}

  std::vector<Buffer> contents;
  std::vector<int64_t> sizes;

 private:
  void run_row(int64_t row, int& step) override;

  std::vector<std::string> paths_;
  std::shared_ptr<BufferPool> pool_;
};

}  // namespace stoker
