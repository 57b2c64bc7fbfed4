// Applies a lower-triangular matrix to many rows, at half the cost of a full product.
#pragma once

#include "gaussadvice/base/parallel.hpp"
#include "gaussadvice/base/rows.hpp"
#include "gaussadvice/base/tiles.hpp"

namespace gaussadvice {

// Calls visit(i, lower * (rows[i] - centre)) for each row, on threads. A visit may overwrite its
// row.
template <class T, class Visit>
void map_rows(const Rows<T>& rows, VectorIn centre, MatrixIn lower, const Visit& visit,
              const Interrupt& interrupt = never_interrupt) {
  constexpr Index kPanel = 96;
  const Index d = rows.dimension;
  Padded upper(d, d);
  upper.matrix() = lower.transpose();
  const auto map = [&](Index begin, Index end) {
    Padded panel(std::min(kPanel, end - begin), d), mapped(panel.rows(), d);
    for (Index first = begin; first < end; first += kPanel) {
      const Index size = std::min(kPanel, end - first);
      rows.slice(first, first + size).centre_into(centre.data(), panel.row(0), panel.stride());
      mapped.clear();
      const auto depth = [d](Index, Index, Index, Index j1) {
        return std::pair{Index{0}, std::min(j1, d)};
      };
      add_product<Left::kPlain>(panel, upper, false, depth, mapped);
      for (Index i = 0; i < size; ++i) visit(first + i, Eigen::Map<const Vector>(mapped.row(i), d));
    }
  };
  parallel_ranges(rows.count, kPanel * (1 + 300'000 / ((d + 16) * (d + 16))), map, interrupt);
}

}  // namespace gaussadvice
