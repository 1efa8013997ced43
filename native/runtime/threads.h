#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

namespace stoker {

// Work on the rows of a batch, which succeed and fail independently.
class Job {
 public:
  struct Failure {
    int64_t row;
    int step;  // of a program, or -1
    std::string cause;
    int error = 0;  // the errno of a system call that failed, or kNoMemory. Python decides who is to blame
  };
  static constexpr int kNoMemory = -1;

  explicit Job(int64_t rows) : rows_(rows) {}
  virtual ~Job() = default;

  int64_t rows() const { return rows_; }
  // Goes on with the rows for about `duration`, and returns whether all are done.
  bool run_on_this_thread(std::chrono::milliseconds duration);
  // Before the job starts, leaves a row to run_deferred_row(). The job then finishes without it.
  void defer(int64_t row);
  // Runs it on the calling thread. Several threads may do so, also while the job's other rows run.
  void run_deferred_row(int64_t row);
  // Complete once the job has finished. Throws std::bad_alloc if there was no memory to record one.
  const std::vector<Failure>& failures() const;
  // Likewise, of rows that have gone on.
  const std::vector<Failure>& warnings() const { return warnings_; }
  // The time that its rows took, over all threads.
  std::chrono::nanoseconds busy() const { return busy_ + std::chrono::nanoseconds(deferred_busy_.load()); }

 protected:
  // May throw. It updates `step` as it goes, so that a failure names its instruction.
  virtual void run_row(int64_t row, int& step) = 0;
  // After a row has thrown std::system_error: may pause, and returns whether to run it again. `state` is the row's.
  struct RetryState {
    int tries = 0, pauses = 0;
    uint64_t progress = 0;
  };
  virtual bool prepare_retry(int /*error*/, RetryState& /*state*/) { return false; }
  void warn(Failure warning);

 private:
  friend class ThreadPool;
  bool is_deferred(int64_t row) const { return !deferred_.empty() && deferred_.at(row); }
  void try_row(int64_t row) noexcept;
  std::optional<Failure> run_with_retries(int64_t row);

  const int64_t rows_;
  std::vector<bool> deferred_;
  std::atomic<int64_t> deferred_busy_ = 0;  // nanoseconds
  std::atomic<bool> has_lost_failure_ = false;
  std::mutex failures_mutex_;
  std::vector<Failure> failures_, warnings_;
  // If it runs on a pool, that pool's lock guards these.
  int64_t priority_ = 0, started_ = 0, running_ = 0;
  std::chrono::nanoseconds busy_{0};
  std::condition_variable finished_;
};

class ThreadPool {
 public:
  explicit ThreadPool(int threads);
  ~ThreadPool();

  // Lower priorities go first. The job must live until wait() has returned true or cancel() has returned.
  void submit(Job& job, int64_t priority);
  bool wait(Job& job, std::chrono::milliseconds timeout);
  // Starts no more of the job's rows, and waits for the running ones.
  void cancel(Job& job);

 private:
  void work();
  void stop();

  std::mutex mutex_;
  std::condition_variable work_arrived_;
  std::deque<Job*> queue_;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace stoker
