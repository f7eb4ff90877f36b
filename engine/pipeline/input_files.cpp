#include "engine/pipeline/input_files.h"

namespace millrace {

bool namesFile(const Plan& plan, const Environment& environment, const std::filesystem::path& file) {
  // In a longer list, only a name that ends like the file's is looked up, and so a link by another name is missed.
  constexpr std::int64_t mostLookedUp = 10'000;
  const std::string ownName = file.filename().string();
  const auto holdsName = [&](const Tensor& value) {
    return value.dtype() == DType::String && std::ranges::any_of(value.texts(), [&](std::string_view name) {
             std::error_code ignored;
             return (value.size() <= mostLookedUp || name.ends_with(ownName)) && !name.empty() &&
                    std::filesystem::equivalent(environment.baseDirectory() / name, file, ignored);
           });
  };
  const auto namesIt = [&](const StageArgument& argument) {
    return std::ranges::any_of(argument.values, holdsName) ||
           (argument.function && std::ranges::any_of(argument.function->constants, holdsName));
  };
  return plan.sites && (std::ranges::any_of(plan.sites->datasets,
                                            [&](const DatasetPtr& stage) {
                                              return stage && std::ranges::any_of(stage->arguments(), namesIt);
                                            }) ||
                        std::ranges::any_of(plan.sites->sites, [&](const auto& site) {
                          return std::ranges::any_of(site->arguments, namesIt);
                        }));
}

} // namespace millrace
