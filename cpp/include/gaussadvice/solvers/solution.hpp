// How an iterative solver is stopped, and what it reports.
#pragma once

#include "gaussadvice/base/types.hpp"

namespace gaussadvice {

struct SolverOptions {
  double tolerance = 1e-9;
  Index max_iterations = 10'000;
};

// The point that comes with a report is feasible, whether or not the solver converged.
struct SolverReport {
  bool converged = false;
  Index iterations = 0;
  double residual = 0;  // What the solver compares with the tolerance; it has no units.
};

}  // namespace gaussadvice
