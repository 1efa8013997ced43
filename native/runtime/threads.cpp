#include "runtime/threads.h"

#include <algorithm>
#include <stdexcept>
#include <system_error>

#include "platform/memory.h"
#include "platform/process.h"

namespace stoker {

std::optional<Job::Failure> Job::run_with_retries(int64_t row) {
  constexpr char kCause[] = "there is not enough memory to process it";
  for (RetryState state;;) {
    int step = -1;
    try {
      run_row(row, step);
      return std::nullopt;
    } catch (const platform::LargerThanMemory&) {
      return Failure{row, step, kCause};
    } catch (const std::bad_alloc&) {
      return Failure{row, step, kCause, kNoMemory};
    } catch (const std::system_error& error) {
      if (!prepare_retry(error.code().value(), state)) return Failure{row, step, error.what(), error.code().value()};
    } catch (const std::exception& error) {
      return Failure{row, step, error.what()};
    } catch (...) {
      return Failure{row, step, "a native operator threw something that is not a std::exception"};
    }
  }
}

void Job::try_row(int64_t row) noexcept {
  try {
    if (auto failure = run_with_retries(row)) {
      const std::lock_guard lock(failures_mutex_);
      failures_.push_back(std::move(*failure));
    }
  } catch (const std::bad_alloc&) {
    has_lost_failure_ = true;
  }
}

const std::vector<Job::Failure>& Job::failures() const {
  if (has_lost_failure_) throw std::bad_alloc();
  return failures_;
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
  } catch (const std::system_error& error) {
    stop();
    throw std::system_error(error.code(), "cannot start " + std::to_string(threads) + " threads");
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
  // A library's thread-local data is allocated at its first use, and glibc aborts if that fails. So this module's and
  // that for exceptions are used now, and not when memory has run out.
  [[maybe_unused]] thread_local volatile int exceptions;
  exceptions = std::uncaught_exceptions();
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
