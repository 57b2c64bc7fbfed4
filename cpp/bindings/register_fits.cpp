#include "common.hpp"
#include "gaussadvice/fits/covariance_fit.hpp"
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

  module.def("fit_sparse", [](MatrixIn gram, VectorIn x) {
    require_square(gram, x.size());
    Array estimate(x.size());
    auto out = vector_of(estimate);
    return py::make_tuple(estimate, without_gil([&] { return fit_sparse(gram, x, out); }));
  });

  module.def(
      "fit_covariance",
      [](MatrixIn sample, double degrees) {
        require_square(sample, sample.rows());
        CovarianceFit fit = fit_covariance(sample, degrees);
        return std::tuple{std::move(fit.covariance), fit.risk, fit.changed};
      },
      WithoutGil());
}

}  // namespace gaussadvice::bindings
