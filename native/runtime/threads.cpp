#include "runtime/threads.h"

#include <algorithm>
#include <stdexcept>

#include "platform/process.h"

namespace stoker {

void Job::try_row(int64_t row) {
  int step = -1;
  std::string cause;
  try {
    return run_row(row, step);
  } catch (const std::bad_alloc&) {
    cause = "there is not enough memory to process it";
  } catch (const std::exception& error) {
    cause = error.what();
  } catch (...) {
    cause = "a native operator threw something that is not a std::exception";
  }
  const std::lock_guard lock(failures_mutex_);
  failures_.push_back({row, step, std::move(cause)});
}

void Job::warn(Failure warning) {
  const std::lock_guard lock(failures_mutex_);
  warnings_.push_back(std::move(warning));
}

void Job::defer(int64_t row) {
  deferred_.resize(rows_);
  deferred_.at(row) = true;
}

void Job::run_deferred_row(int64_t row) {
  if (!is_deferred(row)) throw std::invalid_argument("the row is not deferred");
  const auto start = std::chrono::steady_clock::now();
  try_row(row);
  deferred_busy_ += std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
}

bool Job::run_on_this_thread(std::chrono::milliseconds duration) {
  const auto start = std::chrono::steady_clock::now();
  auto now = start;
  for (; started_ < rows_ && now < start + duration; now = std::chrono::steady_clock::now())
    if (const int64_t row = started_++; !is_deferred(row)) try_row(row);
  busy_ += now - start;
  return started_ == rows_;
}

ThreadPool::ThreadPool(int threads) {
  try {
    for (int i = 0; i < threads; ++i) threads_.emplace_back(&ThreadPool::work, this);
  } catch (...) {
    stop();
    throw;
  }
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  work_arrived_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void ThreadPool::submit(Job& job, int64_t priority) {
  if (job.rows_ == 0) return;
  {
    const std::lock_guard lock(mutex_);
    job.priority_ = priority;
    queue_.insert(std::ranges::upper_bound(queue_, priority, {}, &Job::priority_), &job);
  }
  work_arrived_.notify_all();
}

bool ThreadPool::wait(Job& job, std::chrono::milliseconds timeout) {
  std::unique_lock lock(mutex_);
  return job.finished_.wait_for(lock, timeout, [&] { return job.started_ == job.rows_ && job.running_ == 0; });
}

void ThreadPool::cancel(Job& job) {
  std::unique_lock lock(mutex_);
  std::erase(queue_, &job);
  job.started_ = job.rows_;
  job.finished_.wait(lock, [&] { return job.running_ == 0; });
}

void ThreadPool::work() {
  platform::set_thread_name("stoker-worker");
  std::unique_lock lock(mutex_);
  while (true) {
    work_arrived_.wait(lock, [&] { return stopping_ || !queue_.empty(); });
    if (stopping_) return;
    Job& job = *queue_.front();
    const int64_t row = job.started_++;
    if (job.started_ == job.rows_) queue_.pop_front();
    ++job.running_;
    lock.unlock();
    const auto start = std::chrono::steady_clock::now();
    if (!job.is_deferred(row)) job.try_row(row);
    const auto taken = std::chrono::steady_clock::now() - start;
    lock.lock();
    job.busy_ += taken;
    if (--job.running_ == 0 && job.started_ == job.rows_) job.finished_.notify_all();
  }
}

}  // namespace stoker
