// The mean and the centred scatter matrix of rows, in one pass and in double precision.
#pragma once

#include <optional>
#include <vector>

#include "gaussadvice/base/parallel.hpp"
#include "gaussadvice/base/rows.hpp"
#include "gaussadvice/base/tiles.hpp"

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
  void add(const Rows<T>& rows) {
    const Index step = panel_.rows() - 1;
    for (Index first = 0; first < rows.count; first += step) {
      const Index size = std::min(step, rows.count - first);
      if (count_ == 0)
        for (Index j = 0; j < centre_.size(); ++j) centre_[j] = rows(0, j);
      rows.slice(first, first + size).centre_into(centre_.data(), panel_.row(0), panel_.stride());
      shift_.setZero();
      for (Index i = 0; i < size; ++i) shift_ += panel_row(i);
      shift_ /= static_cast<double>(size);
      for (Index i = 0; i < size; ++i) panel_row(i) -= shift_;
      shift_ -= mean_;
      absorb(size, size);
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
  const Index cells = (dimension + 8) * (dimension + 8);
  const Index most = std::clamp<Index>((Index{1} << 18) / cells, 1, 8) * 2;
  const Index pieces = std::clamp<Index>(count * cells / 10'000'000, 1, most);
  return std::max(ceil_div(count, pieces > 1 ? pieces / 2 * 2 : 1), 2 * kPanelRows);
}

// Threaded. Needs at least one row.
template <class T>
void moments(const Rows<T>& rows, VectorOut mean, MatrixOut scatter,
             const Interrupt& interrupt = never_interrupt) {
  const Index grain = gram_grain(rows.count, rows.dimension);
  std::vector<std::optional<MomentAccumulator>> pieces(ceil_div(rows.count, grain));
  parallel_ranges(rows.count, grain, [&](Index begin, Index end) {
    pieces[begin / grain]
        .emplace(rows.dimension, std::min(end - begin, kPanelRows))
        .add(rows.slice(begin, end));
  }, interrupt);
  for (std::size_t i = 1; i < pieces.size(); ++i) pieces[0]->merge(*pieces[i]);
  pieces[0]->mean(mean);
  pieces[0]->scatter(scatter);
}

}  // namespace gaussadvice
