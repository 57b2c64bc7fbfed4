// The array types of the core. Matrices are row-major, as rows of samples are.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <functional>
#include <utility>

namespace gaussadvice {

using Index = Eigen::Index;
using Vector = Eigen::VectorXd;
using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using IndexVector = Eigen::Matrix<Index, Eigen::Dynamic, 1>;
using VectorIn = const Eigen::Ref<const Vector>&;
using MatrixIn = const Eigen::Ref<const Matrix>&;
using VectorOut = Eigen::Ref<Vector>;
using MatrixOut = Eigen::Ref<Matrix>;

// Long computations call this often, on the caller's thread. It stops them by throwing.
using Interrupt = std::function<void()>;
inline void never_interrupt() {}

inline constexpr double kPi = 3.14159265358979323846;

constexpr double square(double x) { return x * x; }
constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
constexpr Index round_up(Index a, Index multiple) { return ceil_div(a, multiple) * multiple; }

inline void mirror_lower(MatrixOut matrix) {
  constexpr Index kBand = 16;  // Keeps the strided side of the transpose in cache.
  for (Index first = 0; first < matrix.rows(); first += kBand) {
    const Index last = std::min(first + kBand, matrix.rows());
    for (Index j = 0; j < last; ++j)
      for (Index i = std::max(first, j + 1); i < last; ++i) matrix(j, i) = matrix(i, j);
  }
}

}  // namespace gaussadvice
