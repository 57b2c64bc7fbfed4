// The features of a full Gaussian: z and (z z' - I) / sqrt 2, with z = W (x - mean). Their squared
// length measures a small change of the Gaussian as that of a whitened mean does.
#pragma once

#include <cmath>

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
  const Vector scale = whitening.diagonal();
  Padded transposed(d, rank);
  transposed.matrix() = whitening.transpose();

  const auto whiten = [&](Index begin, Index end) {
    Padded centred(d, d), half(d, rank), whitened(rank, rank);
    for (Index k = begin; k < end; ++k) {
      const auto first = sums.row(k).head(d);
      for (Index i = 0; i < d; ++i)
        centred.matrix().row(i).head(i + 1) = sums.row(k).segment(product_row(d, i), i + 1) -
                                              shift[i] * first.head(i + 1) -
                                              first[i] * shift.head(i + 1).transpose();
      if (diagonal) {
        features.row(k).head(d) = first.cwiseProduct(scale.transpose());
        for (Index i = 0; i < d; ++i)
          whitened.matrix().row(i).head(i + 1) =
              scale[i] *
              centred.matrix().row(i).head(i + 1).cwiseProduct(scale.head(i + 1).transpose());
      } else {
        features.row(k).head(rank).noalias() = first * transposed.matrix();
        mirror_lower(centred.matrix());
        half.clear();
        whitened.clear();
        const auto depth = [&](Index last) {
          return std::pair{Index{0}, lower ? std::min(last, d) : d};
        };
        add_product(
            centred, transposed, false, [&](Index, Index, Index, Index j1) { return depth(j1); },
            half);
        add_product(
            half, transposed, true, [&](Index, Index, Index, Index j1) { return depth(j1); },
            whitened);
      }
      for (Index i = 0; i < rank; ++i) {
        whitened.row(i)[i] *= std::sqrt(0.5);
        std::copy_n(whitened.row(i), i + 1, &features(k, product_row(rank, i)));
      }
    }
  };
  const Index work = d * d * (diagonal ? 8 : d);
  parallel_ranges(sums.rows(), std::max<Index>(8 * detail::kWorkPerTask / work, 4), whiten);
}

}  // namespace gaussadvice
