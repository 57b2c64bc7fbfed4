#include "common.hpp"
#include "gaussadvice/testing/gaussian_test.hpp"
#include "gaussadvice/testing/mean_test.hpp"

namespace gaussadvice::bindings {

void register_testing(py::module_& module) {
  module.def("mean_statistic", mean_statistic);
  module.def("mean_evidence", mean_evidence);
  module.def("mean_ruled_out", mean_ruled_out);
  module.def("log_noncentral_ratio", log_noncentral_ratio);
  module.def("null_log_transform", null_log_transform);
  module.def("gaussian_tv_bound", gaussian_tv_bound);
  module.def("gaussian_tv_from_renyi", gaussian_tv_from_renyi);
  module.def("gaussian_pvalue", gaussian_pvalue);

  module.def(
      "likelihood_ratio",
      [](double count, VectorIn mean, MatrixIn scatter) {
        require_square(scatter, mean.size());
        return likelihood_ratio(count, mean, scatter);
      },
      WithoutGil());
}

}  // namespace gaussadvice::bindings
