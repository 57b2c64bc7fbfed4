// Regression on a few directions, keeping only those that pay for themselves.
#pragma once

#include <Eigen/Cholesky>
#include <numeric>
#include <vector>

#include "gaussadvice/fits/shrinkage.hpp"

namespace gaussadvice {

// What a direction must take off the deviance, and what the first of its family must besides.
// Chance pays both about once in 2,000 tries, so right advice is seldom disturbed.
inline constexpr double kDirectionPrice = 3, kFamilyPrice = 9;

// Directions come in families, such as the polynomials. A fit uses each one's first few.
using FamilySizes = std::vector<Index>;

struct Selection {
  Vector coefficients;
  FamilySizes used;
  double risk = 0;   // The predicted squared error that fitting them leaves.
  double price = 0;  // What the directions used had to pay; 0 if there are none.
};

namespace detail {

// A direction that keeps less than this part of its squared length adds nothing to the others.
inline constexpr double kDependent = 1e-9;

// Regresses direction j out of the rest. Writes its column of the Cholesky factor, and returns its
// z-score. Directions that are exactly orthogonal to it cost nothing.
inline double eliminate(Matrix& gram, Vector& linear, Index j,
                        Eigen::Ref<Eigen::RowVectorXd> column) {
  const double length = std::sqrt(gram(j, j));
  const double score = linear[j] / length;
  column = gram.row(j) * (1 / length);
  linear -= score * column.transpose();
  for (Index i = 0; i < column.size(); ++i)
    if (column[i] != 0) gram.row(i) -= column[i] * column;
  return score;
}

inline bool is_nearly_diagonal(MatrixIn gram) {
  constexpr double kNegligible = 1e-6;
  if (gram.rows() < 2) return true;
  const double limit = kNegligible * gram.diagonal().maxCoeff();
  for (Index i = 1; i < gram.rows(); ++i)
    if (gram.row(i).head(i).squaredNorm() > square(limit)) return false;
  return true;
}

// How many of these directions to add, and the deviance that they gain beyond their price.
inline std::pair<Index, double> best_prefix(MatrixIn gram, Vector linear, VectorIn floors,
                                            double noise) {
  const bool is_orthogonal = is_nearly_diagonal(gram);
  Matrix rest = is_orthogonal ? Matrix() : Matrix(gram);
  Eigen::RowVectorXd column(rest.cols());
  std::pair<Index, double> best{0, 0};
  double gain = 0;
  for (Index j = 0; j < linear.size(); ++j) {
    const double squared_length = is_orthogonal ? gram(j, j) : rest(j, j);
    if (!(squared_length > floors[j])) continue;
    gain += square(linear[j]) / (squared_length * noise) - kDirectionPrice;
    if (gain > best.second) best = {j + 1, gain};
    if (!is_orthogonal) eliminate(rest, linear, j, column);
  }
  return best;
}

}  // namespace detail

// For linear ~ N(gram * coefficients, gram). Families are added greedily, judged as if the noise
// had the variance `noise`. The orthogonal scores of those chosen are then shrunk.
inline Selection select_directions(MatrixIn gram, VectorIn linear, const FamilySizes& sizes,
                                   double noise = 1) {
  const Vector floors = detail::kDependent * gram.diagonal().cwiseMax(1e-290);
  Selection selection{Vector::Zero(linear.size()), FamilySizes(sizes.size())};
  Matrix rest = gram, factor(linear.size(), linear.size());
  Vector unexplained = linear, scores(linear.size());
  std::vector<Index> chosen;
  while (true) {
    double best_gain = 0;
    Index best_first = 0, best_count = 0, end = 0;
    std::size_t best_family = 0;
    for (std::size_t family = 0; family < sizes.size(); ++family) {
      end += sizes[family];
      const Index left = sizes[family] - selection.used[family], first = end - left;
      auto [count, gain] =
          detail::best_prefix(rest.block(first, first, left, left),
                              unexplained.segment(first, left), floors.segment(first, left), noise);
      if (selection.used[family] == 0) gain -= kFamilyPrice;
      if (gain <= best_gain) continue;
      best_gain = gain;
      best_family = family;
      best_first = first;
      best_count = count;
    }
    if (best_count == 0) break;
    if (selection.used[best_family] == 0) selection.price += kFamilyPrice;
    selection.used[best_family] += best_count;
    for (Index j = best_first; j < best_first + best_count; ++j) {
      if (!(rest(j, j) > floors[j])) continue;
      const Index k = static_cast<Index>(chosen.size());
      scores[k] = detail::eliminate(rest, unexplained, j, factor.row(k));
      chosen.push_back(j);
      selection.price += kDirectionPrice;
    }
  }
  if (chosen.empty()) return selection;
  const Index count = static_cast<Index>(chosen.size());
  Vector shrunk = scores.head(count);
  selection.risk = shrink(shrunk, shrunk).risk;
  const Matrix upper = factor.topRows(count)(Eigen::all, chosen);
  upper.triangularView<Eigen::Upper>().solveInPlace(shrunk);
  selection.coefficients(chosen) = shrunk;
  return selection;
}

// Rows of Chebyshev polynomials of degree 0, 1, ..., over the range of `positions`.
inline Matrix polynomials(VectorIn positions, Index count) {
  const double low = positions.minCoeff(), span = positions.maxCoeff() - low;
  const Eigen::RowVectorXd x = (positions.array() - low) * (span > 0 ? 2 / span : 0) - 1;
  Matrix rows = Matrix::Ones(count, x.size());
  if (count > 1) rows.row(1) = x;
  for (Index k = 2; k < count; ++k)
    rows.row(k) = 2 * x.cwiseProduct(rows.row(k - 1)) - rows.row(k - 2);
  return rows;
}

}  // namespace gaussadvice
