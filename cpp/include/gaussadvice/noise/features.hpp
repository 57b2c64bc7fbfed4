// The features of a full Gaussian: z and (z z' - I) / sqrt 2, with z = W (x - mean). Their squared
// length measures a small change of the Gaussian as that of a whitened mean does.
#pragma once

#include <cmath>

#include "gaussadvice/base/products.hpp"
#include "gaussadvice/summaries/batch_sums.hpp"

namespace gaussadvice {

// Each row of `sums` holds (s, S), laid out as batches with products are. Its row of `features`
// gets (W s, W (S - s shift' - shift s') W'), with each entry below the diagonal standing for its
// mirror image too. This is the features' linear part: the constant cancels in any difference.
// `whitening` is W, (rank, d); zeros above its diagonal, or off it, are not multiplied.
inline void whiten_products(MatrixIn sums, VectorIn shift, MatrixIn whitening, MatrixOut features) {
  const Index d = whitening.cols(), rank = whitening.rows();
  const bool lower = rank == d && whitening.isLowerTriangular(0);
  const bool diagonal = lower && whitening.isUpperTriangular(0);
  const Eigen::RowVectorXd scale = whitening.diagonal();
  const Padded transposed = padded(whitening.transpose());

  // Row i of the lower triangle of S - s shift' - shift s', for batch k.
  const auto centred_row = [&](Index k, Index i) {
    return sums.row(k).segment(product_row(d, i), i + 1) - shift[i] * sums.row(k).head(i + 1) -
           sums(k, i) * shift.head(i + 1).transpose();
  };
  const auto store_row = [&](Index k, Index i, const auto& values) {
    auto out = features.row(k).segment(product_row(rank, i), i + 1);
    out = values;
    out[i] *= std::sqrt(0.5);
  };
  const auto rescale = [&](Index begin, Index end) {
    for (Index k = begin; k < end; ++k) {
      features.row(k).head(d) = sums.row(k).head(d).cwiseProduct(scale);
      for (Index i = 0; i < d; ++i)
        store_row(k, i, scale[i] * centred_row(k, i).cwiseProduct(scale.head(i + 1)));
    }
  };
  const auto multiply = [&](Index begin, Index end) {
    Padded centred(d, d), half(d, rank), whitened(rank, rank);
    for (Index k = begin; k < end; ++k) {
      features.row(k).head(rank).noalias() = sums.row(k).head(d) * transposed.matrix();
      for (Index i = 0; i < d; ++i) centred.matrix().row(i).head(i + 1) = centred_row(k, i);
      mirror_lower(centred.matrix());
      if (lower) {
        upper_sandwich(transposed, centred, half, whitened);
      } else {
        whitened = transposed_product(transposed_product(centred, transposed), transposed, true);
      }
      for (Index i = 0; i < rank; ++i) store_row(k, i, whitened.matrix().row(i).head(i + 1));
    }
  };
  constexpr Index kWorkPerPiece = 8 * detail::kWorkPerTask, kFewestBatches = 4;
  constexpr Index kCostOfRescaling = 8;  // An entry, in multiply-adds: memory is the limit.
  const Index work = d * d * (diagonal ? kCostOfRescaling : d);
  const Index grain = std::max(kWorkPerPiece / work, kFewestBatches);
  if (diagonal) {
    parallel_ranges(sums.rows(), grain, rescale);
  } else {
    parallel_ranges(sums.rows(), grain, multiply);
  }
}

}  // namespace gaussadvice
