#include "common.hpp"
#include "gaussadvice/distances/gaussian_distance.hpp"

namespace gaussadvice::bindings {

void register_distances(py::module_& module) {
  module.def(
      "gaussian_total_variation",
      [](VectorIn log_variance, VectorIn shift) {
        require(log_variance.size() == shift.size(), "the vectors differ in length");
        return gaussian_total_variation(log_variance, shift, keyboard_interrupt());
      },
      WithoutGil());
}

}  // namespace gaussadvice::bindings
