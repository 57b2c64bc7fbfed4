#include "common.hpp"
#include "gaussadvice/fits/covariance_moves.hpp"
#include "gaussadvice/fits/sparse_fit.hpp"

namespace gaussadvice::bindings {

void register_fits(py::module_& module) {
  py::class_<Shrinkage>(module, "Shrinkage", py::module_local())
      .def_readonly("risk", &Shrinkage::risk)
      .def_readonly("evidence", &Shrinkage::evidence)
      .def_readonly("changed", &Shrinkage::changed)
      .def_readonly("freedom", &Shrinkage::freedom);

  module.def("shrink", [](VectorIn z) {
    Array estimate(z.size());
    auto out = vector_of(estimate);
    return py::make_tuple(estimate, without_gil([&] { return shrink(z, out); }));
  });

  module.def("polynomials", [](VectorIn positions, Index count) {
    require(positions.size() > 0 && count >= 0, "wrong shape");
    return polynomials(positions, count);
  });

  py::class_<Selection>(module, "Selection", py::module_local())
      .def(py::init<>())
      .def_readonly("coefficients", &Selection::coefficients)
      .def_readonly("used", &Selection::used)
      .def_readonly("risk", &Selection::risk)
      .def_readonly("price", &Selection::price);

  py::class_<MeanFit>(module, "MeanFit", py::module_local())
      .def_readonly("directions", &MeanFit::directions)
      .def_readonly("whole", &MeanFit::whole);

  // Runs fit(estimate), and returns the estimate with what that returns.
  const auto with_estimate = [](const Directions& directions, VectorIn z, const auto& fit) {
    require(z.size() == directions.dimension(), "the scores have the wrong length");
    Array estimate(z.size());
    auto out = vector_of(estimate);
    return py::make_tuple(estimate, without_gil([&] { return fit(out); }));
  };

  py::class_<Directions>(module, "Directions", py::module_local())
      .def(py::init([](Matrix rows, FamilySizes sizes) {
        require(std::accumulate(sizes.begin(), sizes.end(), Index{0}) == rows.rows(),
                "the families do not match the rows");
        return without_gil([&] { return Directions(std::move(rows), std::move(sizes)); });
      }))
      .def("fit",
           [=](const Directions& self, VectorIn z) {
             return with_estimate(self, z, [&](VectorOut out) { return self.fit(z, out); });
           })
      .def("fit_mean",
           [=](const Directions& self, VectorIn z) {
             return with_estimate(self, z, [&](VectorOut out) { return fit_mean(z, self, out); });
           })
      .def("fit_correlated_mean",
           [=](const Directions& self, VectorIn z, MatrixIn axes, MatrixIn duals, MatrixIn gram) {
             for (const auto* matrix : {&axes, &duals, &gram}) require_square(*matrix, z.size());
             return with_estimate(self, z, [&](VectorOut out) {
               return fit_correlated_mean(z, self, axes, duals, gram, out);
             });
           });

  py::class_<CovarianceFit>(module, "CovarianceFit", py::module_local())
      .def_readonly("covariance", &CovarianceFit::covariance)
      .def_readonly("risk", &CovarianceFit::risk)
      .def_readonly("changed", &CovarianceFit::changed)
      .def_property_readonly("score", &CovarianceFit::score);

  module.def(
      "fit_covariance",
      [](MatrixIn sample, double degrees) {
        require_square(sample, sample.rows());
        return fit_covariance(sample, degrees);
      },
      WithoutGil());

  py::class_<MovedCovariance>(module, "MovedCovariance", py::module_local())
      .def_readonly("covariance", &MovedCovariance::covariance)
      .def_readonly("weights", &MovedCovariance::weights)
      .def_readonly("risk", &MovedCovariance::risk)
      .def_readonly("price", &MovedCovariance::price)
      .def_readonly("multiple", &MovedCovariance::multiple)
      .def_readonly("scale", &MovedCovariance::scale)
      .def_readonly("white_noise", &MovedCovariance::white_noise)
      .def_readonly("power", &MovedCovariance::power)
      .def_readonly("spectrum", &MovedCovariance::spectrum)
      .def_readonly("smooth_gains", &MovedCovariance::smooth_gains)
      .def_readonly("single_gains", &MovedCovariance::single_gains);

  py::class_<CovarianceMoves>(module, "CovarianceMoves", py::module_local())
      .def(py::init([](Matrix covariance, std::vector<Matrix> others) {
        require_square(covariance, covariance.rows());
        for (const Matrix& other : others) require_square(other, covariance.rows());
        return without_gil(
            [&] { return CovarianceMoves(std::move(covariance), std::move(others)); });
      }))
      .def(
          "fit",
          [](const CovarianceMoves& self, MatrixIn sample, double degrees, int rounds) {
            require_square(sample, self.dimension());
            return self.fit(sample, degrees, rounds);
          },
          WithoutGil());
}

}  // namespace gaussadvice::bindings
