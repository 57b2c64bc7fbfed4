#include "common.hpp"
#include "gaussadvice/study/covariance_study.hpp"

namespace gaussadvice::bindings {

static void require_folds(Index folds, Index count) {
  require(2 <= folds && folds <= count, "cross-validation needs at least as many rows as folds");
}

void register_study(py::module_& module) {
  module.def("draw_fold_means", [](const Key& key, VectorIn mean, Index count, Index folds) {
    require_folds(folds, count);
    Matrix means(folds, mean.size());
    draw_fold_means(key, mean, count, means);
    return means;
  });

  module.def("cross_validated_lasso", [](MatrixIn fold_means, Index count) {
    require_folds(fold_means.rows(), count);
    require(fold_means.size() > 0 && fold_means.allFinite(), "the folds' means must be finite");
    Vector estimate(fold_means.cols());
    const double threshold =
        CrossValidatedLasso(fold_means.cols(), fold_means.rows()).fit(fold_means, count, estimate);
    return std::pair{std::move(estimate), threshold};
  });

  module.def(
      "run_empirical_gaussian",
      [](const Key& key, MatrixIn root, MatrixIn mean_root, Index count, VectorOut l2,
         VectorOut kl) {
        require_square(root, root.rows()), require_square(mean_root, root.rows());
        require(l2.size() == kl.size() && count > root.rows(), "the sizes do not match");
        run_empirical_gaussian(key, root, mean_root, count, l2, kl);
      },
      WithoutGil());

  module.def(
      "run_mean_estimator",
      [](const Key& key, VectorIn shift, MatrixIn root, Index count, int kind, double setting,
         const Directions* directions, VectorOut l2, VectorOut kl) {
        require(!directions || directions->dimension() == shift.size(), "wrong directions");
        require(root.cols() == shift.size() && l2.size() == kl.size(), "the shapes do not match");
        require(shift.allFinite(), "the truth is too far from the advice");
        const MeanEstimator estimator{static_cast<MeanEstimator::Kind>(kind & 3), setting,
                                      directions};
        if (estimator.kind == MeanEstimator::kCrossValidatedLasso)
          require_folds(static_cast<Index>(setting), count);
        run_mean_estimator(key, shift, root, count, estimator, l2, kl);
      },
      WithoutGil());
}

}  // namespace gaussadvice::bindings
