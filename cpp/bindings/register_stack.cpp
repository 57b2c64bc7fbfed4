#include "common.hpp"
#include "gaussadvice/stack/missing.hpp"
#include "gaussadvice/stack/stack.hpp"

namespace gaussadvice::bindings {

namespace {

// A split's training covariance and its degrees of freedom, its held-out moments, and its share.
using SplitFields = std::tuple<Matrix, double, Matrix, double>;
// A fold's members, its held-out moments, its share, and the dimension and energy outside.
using FoldFields = std::tuple<std::vector<Matrix>, Matrix, double, double, double>;

Stack checked_stack(Matrix covariance, double degrees, std::vector<SplitFields> fields,
                    std::optional<Matrix> advice, double rank_tolerance,
                    std::optional<Vector> common_units, double least_variance,
                    std::vector<Index> scored) {
  const Index d = covariance.rows();
  require(d > 0 && !fields.empty() && degrees >= 1, "there is nothing to fit");
  require_square(covariance, d);
  if (advice) require_square(*advice, d);
  require(!common_units || common_units->size() == d, "the units have the wrong length");
  for (const Index column : scored) require(0 <= column && column < d, "no such column");
  std::vector<Split> splits;
  for (auto& [training, training_degrees, held_out, share] : fields) {
    require_square(training, d);
    require_square(held_out, d);
    require(training_degrees >= 1, "a fold has too few rows");
    splits.push_back({{std::move(training), training_degrees}, std::move(held_out), share});
  }
  return fit_stack({std::move(covariance), degrees}, std::move(splits), advice.value_or(Matrix()),
                   rank_tolerance, keyboard_interrupt(),
                   {common_units.value_or(Vector()), least_variance, std::move(scored)});
}

std::pair<Vector, double> checked_weights(std::vector<FoldFields> fields, Vector weights) {
  require(!fields.empty() && weights.size() > 0, "there is nothing to fit");
  std::vector<Fold> folds;
  for (auto& [members, held_out, share, dimension, energy] : fields) {
    require(static_cast<Index>(members.size()) == weights.size(), "a fold lacks a member");
    require_square(held_out, held_out.rows());
    for (const Matrix& member : members) require_square(member, held_out.rows());
    folds.push_back({std::move(members), std::move(held_out), share, dimension, energy});
  }
  const double loss = optimise_weights(folds, weights, 0, keyboard_interrupt());
  return {weights, loss};
}

}  // namespace

void register_stack(py::module_& module) {
  py::class_<Stack>(module, "Stack", py::module_local())
      .def_readonly("covariance", &Stack::covariance)
      .def_property_readonly("names",
                             [](const Stack& stack) {
                               std::vector<const char*> names;
                               for (const Member m : stack.members)
                                 names.push_back(kMemberNames[m]);
                               return names;
                             })
      .def_readonly("weights", &Stack::weights)
      .def_readonly("contributions", &Stack::contributions)
      .def_readonly("gain", &Stack::gain)
      .def_readonly("moved", &Stack::moved)
      .def_readonly("fold_covariances", &Stack::fold_covariances);

  module.def("fit_stack", checked_stack, WithoutGil());
  module.def("best_weights", checked_weights, WithoutGil());
  module.def(
      "fill_missing_cells",
      [](Eigen::Ref<Matrix> offsets, VectorIn weights, MatrixIn precision) {
        require_square(precision, offsets.cols());
        require(weights.size() == offsets.rows(), "the weights have the wrong length");
        return fill_missing_cells(offsets, weights, precision);
      },
      WithoutGil());
}

}  // namespace gaussadvice::bindings
