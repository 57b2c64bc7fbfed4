// Whole batches of replicates of the empirical frequencies of bits.
#pragma once

#include "gaussadvice/distances/product_distance.hpp"
#include "gaussadvice/random/binomials.hpp"
#include "gaussadvice/study/replicates.hpp"

namespace gaussadvice {

// The total variation that a study reports, by the quicker of the two ways. `kl` is KL(p || q):
// Pinsker's inequality is the better estimate of a distance that is far below the tolerance.
inline double study_total_variation(VectorIn p, VectorIn q, double kl) {
  constexpr double kTolerance = 1e-4;
  const double tv = product_total_variation(p, q, kTolerance, never_interrupt, kQuickCoordinates);
  return std::min(tv, std::sqrt(kl / 2));
}

class ProductStudy {
 public:
  // `counts` must outlive this.
  explicit ProductStudy(const Binomials& counts) : counts_(counts) {}

  void run(const Key& first, Errors errors) const {
    const Vector& truth = counts_.chances();
    Vector estimate(truth.size());
    for (Index i = 0; i < errors.count(); ++i) {
      counts_.draw(key_of(first, i, Stream::kMean), estimate);
      estimate /= counts_.trials();
      errors.l2[i] = (estimate - truth).norm();
      errors.kl[i] = product_kl_divergence(truth, estimate);
      if (errors.has_tv()) errors.tv[i] = study_total_variation(truth, estimate, errors.kl[i]);
    }
  }

 private:
  const Binomials& counts_;
};

}  // namespace gaussadvice
