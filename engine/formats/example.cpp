#include "engine/formats/example.h"

#include "engine/core/text.h"
#include <algorithm>

namespace millrace {

std::vector<FeatureView> featureListSteps(std::string_view featureList) {
  std::vector<FeatureView> steps;
  for (WireReader reader(featureList, "tf.train.FeatureList"); !reader.atEnd();) {
    reader.expect(wireTag(1, WireType::Delimited));
    steps.emplace_back(reader.delimited());
  }
  return steps;
}

std::string listFeatureNames(std::string_view example, ExamplePart part) {
  constexpr std::size_t mostNames = 40;
  std::vector<std::string> names;
  forEachFeature(example, part, [&](std::string_view name, std::string_view) { names.push_back(excerpt(name)); });
  std::sort(names.begin(), names.end());
  if (names.size() > mostNames) {
    names.resize(mostNames);
    names.emplace_back("...");
  }
  return names.empty() ? "none" : joined(names);
}

} // namespace millrace
