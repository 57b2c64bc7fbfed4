// Symmetric eigendecomposition, behind one function so that a host can lend its LAPACK.
#pragma once

#include <Eigen/Eigenvalues>

#include "gaussadvice/base/products.hpp"

namespace gaussadvice {

// matrix = vectors * diag(values) * vectors', with the values ascending.
struct Spectrum {
  Vector values;
  Matrix vectors;

  // The matrix with the same vectors and other values.
  Matrix with_values(VectorIn others) const {
    const Padded scaled = padded(others.asDiagonal() * vectors.transpose());
    return transposed_product(scaled, padded(vectors.transpose()), true).matrix();
  }
};

// Set this once, before any kernel runs, to replace Eigen's solver on large matrices.
inline Spectrum (*large_eigensolver)(const Matrix&) = nullptr;

// Reads the lower triangle only.
inline Spectrum decompose(const Matrix& symmetric) {
  constexpr Index kLarge = 64;
  if (large_eigensolver && symmetric.rows() >= kLarge) return large_eigensolver(symmetric);
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(symmetric);
  return {solver.eigenvalues(), solver.eigenvectors()};
}

}  // namespace gaussadvice
