// Scatter matrices drawn from their exact law by Bartlett's decomposition.
#pragma once

#include "gaussadvice/base/tiles.hpp"
#include "gaussadvice/random/generator.hpp"

namespace gaussadvice {

// Draws the sum of x x' over `degrees` independent x ~ N(0, root root'), at a cost that does not
// depend on `degrees`. Only the constructor allocates.
class WishartSampler {
 public:
  // root is d by r; a lower-triangular one needs a third of the work.
  explicit WishartSampler(MatrixIn root)
      : triangular_(root.rows() == root.cols() && root.isLowerTriangular(0)),
        root_(root.cols(), root.rows()),
        bartlett_(root.cols(), root.cols()),
        factor_(root.cols(), root.rows()),
        scatter_(root.rows(), root.rows()),
        normals_(root.cols() * (root.cols() - 1) / 2) {
    root_.matrix() = root.transpose();
  }

  // `degrees` is a whole number, or any real above the rank.
  void draw(Generator& generator, double degrees, MatrixOut out) {
    const Index rank = bartlett_.rows();
    const Index kept = static_cast<Index>(std::min(degrees, static_cast<double>(rank)));
    generator.normals(normals_.data(), normals_.size());
    const double* next = normals_.data();
    for (Index i = 0; i < rank; ++i) {
      double* row = bartlett_.row(i);
      std::copy_n(next, i, row);
      next += i;
      if (i < kept)
        row[i] = std::sqrt(generator.chi_square(degrees - static_cast<double>(i)));
      else
        std::fill(row + kept, row + i + 1, 0.0);
    }
    factor_.clear();
    scatter_.clear();
    const auto factor_depth = [&](Index i0, Index, Index, Index j1) {
      return std::pair{i0, triangular_ ? std::min(j1, rank) : rank};
    };
    const auto scatter_depth = [&](Index, Index, Index, Index j1) {
      return std::pair{Index{0}, triangular_ ? std::min(j1, kept) : kept};
    };
    add_product(bartlett_, root_, false, factor_depth, factor_);
    add_product(factor_, factor_, true, scatter_depth, scatter_);
    out = scatter_.matrix();
    mirror_lower(out);
  }

  // The lower-triangular B of the latest draw, which was root B B' root'.
  const Padded& bartlett() const { return bartlett_; }

 private:
  bool triangular_;
  Padded root_, bartlett_, factor_, scatter_;  // root_ and factor_ are stored transposed.
  Vector normals_;
};

}  // namespace gaussadvice
