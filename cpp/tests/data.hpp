#pragma once

#include <doctest/doctest.h>

#include "gaussadvice/random/generator.hpp"

using namespace gaussadvice;

inline Matrix random_rows(Index count, Index dimension, std::uint64_t seed = 0) {
  Matrix rows(count, dimension);
  fill_normals({seed, 0, 0, 0}, rows.data(), rows.size());
  return rows;
}

inline Vector random_vector(Index size, std::uint64_t seed = 0) {
  return random_rows(size, 1, seed);
}

inline Matrix gram_of(const Matrix& rows) { return rows.transpose().lazyProduct(rows); }
