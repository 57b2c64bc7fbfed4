#include "common.hpp"
#include "gaussadvice/distances/gaussian_distance.hpp"
#include "gaussadvice/distances/product_distance.hpp"

namespace gaussadvice::bindings {

void register_distances(py::module_& module) {
  module.def(
      "gaussian_total_variation",
      [](VectorIn log_variance, VectorIn shift) {
        require(log_variance.size() == shift.size(), "the vectors differ in length");
        return gaussian_total_variation(log_variance, shift, keyboard_interrupt());
      },
      WithoutGil());

  module.def("product_kl_divergence", [](VectorIn p, VectorIn q) {
    require(p.size() == q.size(), "the vectors differ in length");
    return product_kl_divergence(p, q);
  });
}

}  // namespace gaussadvice::bindings
