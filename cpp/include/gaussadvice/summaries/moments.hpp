// The mean and the centred scatter matrix of rows, in one pass and in double precision.
#pragma once

#include <optional>
#include <vector>

#include "gaussadvice/base/parallel.hpp"
#include "gaussadvice/base/rows.hpp"
#include "gaussadvice/base/tiles.hpp"
#include "gaussadvice/summaries/columns.hpp"
#include "gaussadvice/summaries/wide_scatter.hpp"

namespace gaussadvice {

inline constexpr Index kPanelRows = 128;

// Streams rows in. Only the constructor allocates.
class MomentAccumulator {
 public:
  explicit MomentAccumulator(Index dimension, Index panel_rows = kPanelRows)
      : mean_(Vector::Zero(dimension)),
        centre_(dimension),
        shift_(dimension),
        panel_(panel_rows + 1, dimension),
        scatter_(dimension, dimension) {}

  // Each panel is centred on its own mean and merged by Chan, Golub and LeVeque's update, whose
  // rank-one term rides along as one more row. Nothing is subtracted from the scatter.
  template <class T>
  void add(const Rows<T>& rows, const Interrupt& interrupt = never_interrupt) {
    const Index step = panel_.rows() - 1;
    for (Index first = 0; first < rows.count; first += step) {
      const Index size = std::min(step, rows.count - first);
      if (count_ == 0)
        for (Index j = 0; j < centre_.size(); ++j) centre_[j] = rows(0, j);
      rows.slice(first, first + size).centre_into(centre_.data(), panel_.row(0), panel_.stride());
      centre_panel(size);
      absorb(size, size);
      if (first > 0) interrupt();
    }
  }

  void merge(const MomentAccumulator& other) {
    if (other.count_ == 0) return;
    if (count_ == 0) centre_ = other.centre_;
    scatter_.matrix() += other.scatter_.matrix();
    shift_ = (other.centre_ - centre_) + (other.mean_ - mean_);
    absorb(other.count_, 0);
  }

  Index count() const { return count_; }
  void mean(VectorOut out) const { out = centre_ + mean_; }
  void scatter(MatrixOut out) const {
    out.triangularView<Eigen::Lower>() = scatter_.matrix();
    mirror_lower(out);
  }

 private:
  Eigen::Map<Vector> panel_row(Index i) { return {panel_.row(i), mean_.size()}; }

  // Subtracts the mean of the panel's first rows from them, and sets shift_ to it less ours.
  void centre_panel(Index size) {
    for (Index j = 0; j < mean_.size(); j += simd::kLanes) {
      simd::Pack even{}, odd{};
      Index i = 0;
      for (; i + 1 < size; i += 2) {
        even += simd::load(panel_.row(i) + j);
        odd += simd::load(panel_.row(i + 1) + j);
      }
      if (i < size) even += simd::load(panel_.row(i) + j);
      const simd::Pack own = (even + odd) / static_cast<double>(size);
      for (i = 0; i < size; ++i)
        simd::store(panel_.row(i) + j, simd::load(panel_.row(i) + j) - own);
      for (Index k = j; k < std::min(j + simd::kLanes, mean_.size()); ++k)
        shift_[k] = own[k - j] - mean_[k];
    }
  }

  // Takes in `added` rows whose mean is ours plus shift_, and `pending` centred rows of the panel.
  void absorb(Index added, Index pending) {
    const double share = static_cast<double>(added) / static_cast<double>(count_ + added);
    panel_row(pending) = std::sqrt(share * static_cast<double>(count_)) * shift_;
    add_gram(panel_, pending + 1, scatter_);
    mean_ += share * shift_;
    count_ += added;
  }

  Index count_ = 0;
  Vector mean_, centre_, shift_;  // mean_ is relative to centre_, the first row.
  Padded panel_, scatter_;
};

// How many rows each thread's piece of a Gram matrix takes: enough to repay a thread and the
// piece's own d by d sum.
inline Index gram_grain(Index count, Index dimension) {
  if (dimension > kWide) return count;  // The product itself is threaded.
  constexpr Index kProductsForAThread = 10'000'000, kMostPairs = 8;
  constexpr Index kCellsForPairs = Index{1} << 21;  // Bounds the memory of the pieces' sums.
  const Index cells = (dimension + kPadding) * (dimension + kPadding);
  const Index most = 2 * std::clamp<Index>(kCellsForPairs / cells, 1, kMostPairs);
  const Index pieces = std::clamp<Index>(count * cells / kProductsForAThread, 1, most);
  const Index even_pieces = pieces == 1 ? 1 : pieces - pieces % 2;  // CPUs come in pairs.
  return std::max(ceil_div(count, even_pieces), 2 * kPanelRows);
}

// Threaded. Needs at least one row.
template <class T>
void moments(const Rows<T>& rows, VectorOut mean, MatrixOut scatter,
             const Interrupt& interrupt = never_interrupt) {
  if (rows.dimension > kWide) {
    column_means(rows, mean);
    return wide_scatter(rows, mean, scatter, interrupt);
  }
  const Index grain = gram_grain(rows.count, rows.dimension);
  const Index panel_rows = std::min(rows.count, kPanelRows);
  MomentAccumulator total(rows.dimension, panel_rows);
  std::vector<std::optional<MomentAccumulator>> others(ceil_div(rows.count, grain) - 1);
  const auto read = [&](Index begin, Index end) {
    if (begin == 0) return total.add(rows.slice(0, end));
    others[begin / grain - 1].emplace(rows.dimension, panel_rows).add(rows.slice(begin, end));
  };
  if (others.empty()) {
    total.add(rows, interrupt);
  } else {
    parallel_ranges(rows.count, grain, read, interrupt);
  }
  for (const auto& other : others) total.merge(*other);
  total.mean(mean);
  total.scatter(scatter);
}

// The scatter of two sets of rows, by the same update: `gap` is the difference of their means,
// times sqrt(m n / (m + n)).
inline void merge_scatters(MatrixIn first, MatrixIn second, VectorIn gap, MatrixOut merged) {
  for (Index i = 0; i < gap.size(); ++i) {
    const double *a = first.row(i).data(), *b = second.row(i).data(), scale = gap[i];
    double* out = merged.row(i).data();
    // One plain loop rounds an entry and its mirror image alike.
    for (Index j = 0; j < gap.size(); ++j) out[j] = scale * gap[j] + (a[j] + b[j]);
  }
}

}  // namespace gaussadvice
