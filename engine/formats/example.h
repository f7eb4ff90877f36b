#pragma once

#include "engine/core/dtype.h"
#include "engine/formats/wire.h"
#include <vector>

namespace millrace {

/// One Feature of a tf.train.Example, still in wire form.
class FeatureView {
public:
  FeatureView() = default;
  explicit FeatureView(std::string_view feature);

  /// String, Float32 or Int64; nothing when the feature is absent or has no kind.
  std::optional<DType> dtype() const { return dtype_; }

  /// Calls `visit` with each value. T must match `dtype()`.
  template <class T, class Visitor> void forEach(Visitor visit) const {
    WireReader list(list_, "tf.train.Feature");
    constexpr std::uint64_t delimited = wireTag(1, WireType::Delimited);
    if constexpr (std::is_same_v<T, std::string_view>) {
      while (!list.atEnd()) {
        list.expect(delimited);
        visit(list.delimited());
      }
    } else {
      // Like TensorFlow, read only the first packed chunk.
      const bool packed = !list_.empty() && list_.front() == static_cast<char>(delimited);
      if (packed) {
        list.varint();
        list = list.nested();
      }
      while (!list.atEnd()) {
        if (!packed) {
          list.expect(wireTag(1, std::is_same_v<T, float> ? WireType::Fixed32 : WireType::Varint));
        }
        if constexpr (std::is_same_v<T, float>) {
          visit(loadLittleEndian<float>(list.take(4).data()));
        } else {
          visit(static_cast<std::int64_t>(list.varint()));
        }
      }
    }
  }

private:
  std::optional<DType> dtype_;
  std::string_view list_;
};

using FeatureTypes = TypeList<std::string_view, float, std::int64_t>;

/// The field of an Example or SequenceExample that holds a map.
enum class ExamplePart : std::uint8_t { Features = 1, FeatureLists = 2 };

/// Calls `visit(name, bytes)` for each entry, where the bytes are a Feature or a FeatureList.
template <class Visitor> void forEachFeature(std::string_view example, ExamplePart part, Visitor visit) {
  constexpr std::uint64_t first = wireTag(1, WireType::Delimited);
  WireReader message(example, "tf.train.Example");
  while (!message.atEnd()) {
    const std::uint64_t tag = message.varint();
    if (tag != wireTag(static_cast<unsigned>(part), WireType::Delimited)) {
      message.skipField(tag);
      continue;
    }
    for (WireReader entries = message.nested(); !entries.atEnd();) {
      entries.expect(first);
      WireReader entry = entries.nested();
      entry.expect(first);
      const std::string_view name = entry.delimited();
      entry.expect(wireTag(2, WireType::Delimited));
      visit(name, entry.delimited());
    }
  }
}

std::vector<FeatureView> featureListSteps(std::string_view featureList);
/// "a, b, c", for a message about a feature that is missing.
std::string listFeatureNames(std::string_view example, ExamplePart part);

inline FeatureView::FeatureView(std::string_view feature) {
  WireReader reader(feature, "tf.train.Feature");
  if (reader.atEnd()) {
    return;
  }
  switch (reader.varint()) {
  case wireTag(1, WireType::Delimited):
    dtype_ = DType::String;
    break;
  case wireTag(2, WireType::Delimited):
    dtype_ = DType::Float32;
    break;
  case wireTag(3, WireType::Delimited):
    dtype_ = DType::Int64;
    break;
  default:
    reader.malformed();
  }
  list_ = reader.delimited();
}

} // namespace millrace
