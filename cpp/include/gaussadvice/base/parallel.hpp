// Fork-safe parallel loops: threads live for one call.
#pragma once

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#ifdef __linux__
#include <sched.h>
#endif

#include "gaussadvice/base/types.hpp"

namespace gaussadvice {

// The CPUs that this thread is allowed to run on.
inline int allowed_cpus() {
#ifdef __linux__
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) == 0) return CPU_COUNT(&mask);
#endif
  return std::max(static_cast<int>(std::thread::hardware_concurrency()), 1);
}

// A host that knows better, say of a container's quota, sets this once before any kernel runs.
inline int (*available_cpus)() = allowed_cpus;

// The most threads that a loop started on this thread may use; 0 means every available CPU.
inline int& thread_limit() {
  thread_local int limit = 0;
  return limit;
}

inline int thread_count() { return thread_limit() ? thread_limit() : available_cpus(); }

// Runs task(0), ..., task(count - 1). Callers cut inexact work by its size alone, never by the
// number of threads, so that results do not depend on it. Nested loops run serially.
template <class Task>
void parallel_for(Index count, const Task& task, const Interrupt& interrupt = never_interrupt) {
  const int limit = thread_limit();
  const Index threads = count < 2 ? 1 : std::min<Index>(count, thread_count());
  if (threads == 1) {
    for (Index i = 0; i < count; ++i) {
      if (i > 0) interrupt();
      task(i);
    }
    return;
  }
  std::atomic<Index> next{0};
  std::exception_ptr failure;
  std::once_flag failed;
  const auto work = [&](const Interrupt& between_tasks) {
    thread_limit() = 1;
    try {
      for (Index i = next++; i < count; i = next++) {
        task(i);
        between_tasks();
      }
    } catch (...) {
      std::call_once(failed, [&] { failure = std::current_exception(); });
      next = count;
    }
  };
  std::vector<std::thread> helpers;
  try {
    while (static_cast<Index>(helpers.size()) + 1 < threads)
      helpers.emplace_back([&] { work(never_interrupt); });
  } catch (const std::system_error&) {
    // The threads that did start take over the work of those that the system refused.
  }
  work(interrupt);
  for (std::thread& helper : helpers) helper.join();
  thread_limit() = limit;
  if (failure) std::rethrow_exception(failure);
}

// Runs task(begin, end) over [0, size) in pieces of `grain`.
template <class Task>
void parallel_ranges(Index size, Index grain, const Task& task,
                     const Interrupt& interrupt = never_interrupt) {
  parallel_for(
      ceil_div(size, grain),
      [&](Index piece) { task(piece * grain, std::min(size, (piece + 1) * grain)); }, interrupt);
}

}  // namespace gaussadvice
