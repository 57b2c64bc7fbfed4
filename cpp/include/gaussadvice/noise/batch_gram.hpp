// Inner products between batches. All that is known of a source's noise is read from them.
#pragma once

#include <optional>
#include <vector>

#include "gaussadvice/base/tiles.hpp"

namespace gaussadvice {

// Asks for part of a later batch. Wide batches lie pages apart, where the hardware does not look.
inline void prefetch_batch(MatrixIn batches, Index batch, Index first, Index size) {
  constexpr Index kPerLine = 8;
  if (batch >= batches.rows()) return;
  const double* values = batches.row(batch).data() + first;
  for (Index j = 0; j < size; j += kPerLine) __builtin_prefetch(values + j);
}

// G[k, l] = <c_k, c_l>, where c_k is row k of `batches`, less the rows' mean, times `scale`.
inline Matrix batch_gram(MatrixIn batches, VectorIn scale) {
  constexpr Index kPanel = 128, kMostPieces = 4, kWorkPerPiece = 1 << 25;
  const Index count = batches.rows(), width = batches.cols();
  const Index pieces = std::clamp<Index>(count * count * width / kWorkPerPiece, 1, kMostPieces);
  const Index grain = round_up(ceil_div(width, pieces), kPanel);
  std::vector<std::optional<Padded>> parts(ceil_div(width, grain));
  parallel_ranges(width, grain, [&](Index begin, Index end) {
    Padded panel(std::min(kPanel, width), count);
    Padded& gram = parts[begin / grain].emplace(count, count);
    for (Index first = begin; first < end; first += kPanel) {
      const Index size = std::min(kPanel, end - first);
      for (Index k = 0; k < count; k += kPadding) {
        const Index band = std::min(kPadding, count - k);
        for (Index i = 0; i < kPadding; ++i) prefetch_batch(batches, k + kPadding + i, first, size);
        panel.matrix().block(0, k, size, band) = batches.block(k, first, band, size).transpose();
      }
      for (Index j = 0; j < size; ++j) {
        auto values = panel.matrix().row(j).array();
        values = (values - values.mean()) * scale[first + j];
      }
      add_gram(panel, size, gram);
    }
  });
  Matrix gram = parts[0]->matrix();
  for (std::size_t piece = 1; piece < parts.size(); ++piece) gram += parts[piece]->matrix();
  mirror_lower(gram);
  return gram;
}

// The Gram matrix of the same vectors about their own mean.
inline void recentre(MatrixOut gram) {
  const Vector means = gram.rowwise().mean();
  const double overall = means.mean();
  for (Index k = 0; k < gram.rows(); ++k)
    gram.row(k).array() -= means.transpose().array() + (means[k] - overall);
}

// That of the means of `group` batches at a time. The first few batches may be left out.
inline Matrix merged_gram(MatrixIn gram, Index group) {
  const Index count = gram.rows() / group, skipped = gram.rows() % group;
  Matrix merged(count, count);
  Vector sums(count * group);
  for (Index k = 0; k < count; ++k) {
    sums.setZero();
    for (Index i = 0; i < group; ++i) sums += gram.row(skipped + k * group + i).tail(sums.size());
    for (Index l = 0; l < count; ++l) merged(k, l) = sums.segment(l * group, group).sum();
  }
  merged /= static_cast<double>(group * group);
  recentre(merged);
  return merged;
}

// The expected squared error of the mean of some batches, if those more than `lags` apart are
// independent. Centred vectors' inner products sum to zero, so this is minus the mean over such
// pairs. Needs more than lags + 1 batches.
inline double variance_of_mean(MatrixIn gram, Index lags) {
  const Index count = gram.rows();
  const Vector means = gram.rowwise().mean();
  const double overall = means.mean();
  double near = 0;
  for (Index k = 0; k < count; ++k)
    for (Index l = std::max<Index>(k - lags, 0); l < std::min(k + lags + 1, count); ++l)
      near += gram(k, l) - means[k] - means[l] + overall;
  return near / static_cast<double>((count - lags) * (count - lags - 1));
}

}  // namespace gaussadvice
