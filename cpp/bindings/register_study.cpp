#include "common.hpp"
#include "gaussadvice/study/covariance_study.hpp"
#include "gaussadvice/study/mean_study.hpp"
#include "gaussadvice/study/product_study.hpp"

namespace gaussadvice::bindings {

namespace {

// pybind11 would convert a bare variant rather than bind it.
struct BoundEstimator {
  MeanEstimator estimator;
  Index dimension = 0;  // 0 if it suits any.
};

void require_folds(Index folds, Index count) {
  require(2 <= folds && folds <= count, "cross-validation needs at least as many rows as folds");
}

RowMap row_map(MatrixIn matrix, Index d) {
  require(matrix.cols() == d && (matrix.rows() == 1 || matrix.rows() == d), "wrong shape");
  return RowMap(matrix);
}

template <class Study>
py::class_<Study> bind_study(py::module_& module, const char* name) {
  const auto run = [](const Study& study, const Key& first, VectorOut l2, VectorOut kl,
                      VectorOut tv) {
    require(kl.size() == l2.size() && (tv.size() == 0 || tv.size() == l2.size()), "wrong lengths");
    study.run(first, {l2, kl, tv});
  };
  return py::class_<Study>(module, name, py::module_local()).def("run", run, WithoutGil());
}

void register_mean_estimators(py::module_& module) {
  using namespace estimators;
  const auto advised = [](const Directions& directions) {
    return BoundEstimator{Advised{&directions}, directions.dimension()};
  };
  const auto correlated = [](const Directions& directions, MatrixIn axes, MatrixIn duals,
                             MatrixIn gram) {
    for (const auto* matrix : {&axes, &duals, &gram})
      require_square(*matrix, directions.dimension());
    return BoundEstimator{AdvisedCorrelated{&directions, axes, duals, gram},
                          directions.dimension()};
  };
  py::class_<BoundEstimator>(module, "MeanEstimator", py::module_local())
      .def_static("empirical", [] { return BoundEstimator{Empirical{}}; })
      .def_static("l1_ball", [](double radius) { return BoundEstimator{L1Ball{radius}}; })
      .def_static("cross_validated_lasso", [](Index folds) { return BoundEstimator{Lasso{folds}}; })
      .def_static("advised", advised, py::keep_alive<0, 1>())
      .def_static("advised_correlated", correlated, py::keep_alive<0, 1>());
}

void register_mean_study(py::module_& module) {
  const auto mismatch = [](MatrixIn noise, MatrixIn axes, VectorIn log_variances, double l2,
                           double kl) {
    const Index d = log_variances.size();
    return Mismatch{row_map(noise, d), row_map(axes, d), log_variances, l2, kl};
  };
  py::class_<Mismatch>(module, "Mismatch", py::module_local()).def(py::init(mismatch));

  const auto study = [](const BoundEstimator& bound, Index rows, VectorIn shift, MatrixIn root,
                        std::optional<Mismatch> differing) {
    const Index d = shift.size();
    require(bound.dimension == 0 || bound.dimension == d, "the estimator has the wrong dimension");
    require(!differing || differing->log_variances.size() == d, "the dimensions differ");
    require(shift.allFinite(), "the truth is too far from the advice");
    if (const auto* lasso = std::get_if<estimators::Lasso>(&bound.estimator))
      require_folds(lasso->folds, rows);
    return MeanStudy(bound.estimator, rows, shift, row_map(root, d), std::move(differing));
  };
  bind_study<MeanStudy>(module, "MeanStudy").def(py::init(study), py::keep_alive<1, 2>());

  module.def("draw_fold_deviations", [](const Key& key, Index count, Index folds, Index d) {
    require_folds(folds, count);
    Matrix deviations(folds, d);
    draw_fold_deviations(key, count, deviations);
    return deviations;
  });

  module.def("cross_validated_lasso", [](MatrixIn fold_means, Index count) {
    require_folds(fold_means.rows(), count);
    require(fold_means.size() > 0 && fold_means.allFinite(), "the folds' means must be finite");
    Vector estimate(fold_means.cols());
    const double threshold =
        CrossValidatedLasso(fold_means.cols(), fold_means.rows()).fit(fold_means, count, estimate);
    return std::pair{std::move(estimate), threshold};
  });
}

}  // namespace

void register_study(py::module_& module) {
  py::enum_<Stream>(module, "Stream", py::module_local())
      .value("mean", Stream::kMean)
      .value("folds", Stream::kFolds)
      .value("scatter", Stream::kScatter);

  register_mean_estimators(module);
  register_mean_study(module);

  const auto covariance_study = [](MatrixIn root, MatrixIn turn, double rows) {
    require_square(root, root.rows());
    require_square(turn, root.rows());
    require(rows >= 2, "a covariance needs two rows");
    return CovarianceStudy(root, turn, rows);
  };
  bind_study<CovarianceStudy>(module, "CovarianceStudy").def(py::init(covariance_study));

  bind_study<ProductStudy>(module, "ProductStudy")
      .def(py::init<const Binomials&>(), py::keep_alive<1, 2>());

  module.def(
      "study_total_variation",
      [](VectorIn p, VectorIn q, double kl) {
        require(p.size() == q.size(), "the vectors differ in length");
        return study_total_variation(p, q, kl);
      },
      WithoutGil());
}

}  // namespace gaussadvice::bindings
