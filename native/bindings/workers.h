#pragma once

#include <nanobind/nanobind.h>

#include <functional>

#include "platform/process.h"
#include "runtime/buffers.h"
#include "runtime/threads.h"

namespace stoker::bindings {

namespace nb = nanobind;

// How long Ctrl-C, or closing the pipeline, can go unnoticed.
constexpr std::chrono::milliseconds kPollInterval{50};
constexpr int64_t kBatchIdleTicks = 8;

// One pipeline's threads and memory.
struct Workers {
  explicit Workers(int count) : threads(count ? std::make_unique<ThreadPool>(count) : nullptr) {}
  ~Workers() {
    // A forked child has none of the threads to join.
    if (platform::get_process_id() != process) (void)threads.release();
  }

  std::unique_ptr<ThreadPool> threads;
  std::shared_ptr<BufferPool> pool = std::make_shared<BufferPool>(kBatchIdleTicks);
  const int64_t process = platform::get_process_id();
};

// The time that this thread's jobs took on all threads, less the time that it waited for them.
inline thread_local std::chrono::nanoseconds work_offset{0};

inline double work_clock() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch() + work_offset).count();
}

inline nb::list to_list(const std::vector<Job::Failure>& entries) {
  nb::list failures;
  for (const auto& [row, step, cause, error] : entries) {
    // A user's operator may write any bytes.
    const nb::object text = nb::steal(PyUnicode_DecodeUTF8(cause.data(), std::ssize(cause), "backslashreplace"));
    failures.append(nb::make_tuple(row, step, text, error));
  }
  return failures;
}

// Runs a job to its end without the GIL, and returns its failures. `poll` raises to abandon it. `meanwhile` is
// called with the GIL, once the threads have the job.
inline nb::list run_job(
    Job& job, Workers& workers, nb::handle priority, nb::handle poll, const std::function<void()>& meanwhile = [] {}) {
  const auto start = std::chrono::steady_clock::now();
  if (priority.is_none() || !workers.threads) {
    const auto run = [&] {
      const nb::gil_scoped_release released;
      return job.run_on_this_thread(kPollInterval);
    };
    meanwhile();
    while (!run()) poll();
  } else {
    ThreadPool& threads = *workers.threads;
    const auto wait = [&] {
      const nb::gil_scoped_release released;
      return threads.wait(job, kPollInterval);
    };
    threads.submit(job, nb::cast<int64_t>(priority));
    try {
      meanwhile();
      while (!wait()) poll();
    } catch (...) {
      threads.cancel(job);
      throw;
    }
  }
  work_offset += job.busy() - (std::chrono::steady_clock::now() - start);
  return to_list(job.failures());
}

}  // namespace stoker::bindings
