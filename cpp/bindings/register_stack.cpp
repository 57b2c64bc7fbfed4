#include "common.hpp"
#include "gaussadvice/stack/stack.hpp"

namespace gaussadvice::bindings {

void register_stack(py::module_& module) {
  module.attr("STACK_MEMBERS") = kMemberNames;
  module.attr("ADVICE_FREE_MEMBERS") = kAdviceFreeMembers;

  using SplitFields = std::tuple<Matrix, double, Matrix, double>;
  module.def(
      "fit_stack",
      [](Matrix covariance, double degrees, std::vector<SplitFields> fields,
         std::optional<Matrix> advice, double rank_tolerance) {
        const Index d = covariance.rows();
        require(d > 0 && !fields.empty(), "there is nothing to fit");
        require_square(covariance, d);
        if (advice) require_square(*advice, d);
        std::vector<Split> splits;
        for (auto& [training, training_degrees, held_out, share] : fields) {
          require_square(training, d), require_square(held_out, d);
          splits.push_back({{std::move(training), training_degrees}, std::move(held_out), share});
        }
        Stack stack = fit_stack({std::move(covariance), degrees}, std::move(splits),
                                advice.value_or(Matrix()), rank_tolerance, keyboard_interrupt());
        return std::tuple{std::move(stack.covariance), std::move(stack.contributions), stack.gain,
                          std::move(stack.moved)};
      },
      WithoutGil());
}

}  // namespace gaussadvice::bindings
