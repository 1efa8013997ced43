#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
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
  };

  explicit Job(int64_t rows) : rows_(rows) {}
  virtual ~Job() = default;

  int64_t rows() const { return rows_; }
  // Goes on with the rows for about `duration`, and returns whether all are done.
  bool run_on_this_thread(std::chrono::milliseconds duration);
  // Complete once the job has finished.
  const std::vector<Failure>& failures() const { return failures_; }
  // Likewise, of rows that have gone on.
  const std::vector<Failure>& warnings() const { return warnings_; }
  // The time that its rows took, over all threads.
  std::chrono::nanoseconds busy() const { return busy_; }

 protected:
  // May throw. It updates `step` as it goes, so that a failure names its instruction.
  virtual void run_row(int64_t row, int& step) = 0;
  void warn(Failure warning);

 private:
  friend class ThreadPool;
  void try_row(int64_t row);

  const int64_t rows_;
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
