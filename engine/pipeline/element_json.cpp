#include "engine/pipeline/element_json.h"

#include "engine/core/tensor_ops.h"
#include "engine/core/text.h"
#include <cmath>
#include <google/protobuf/stubs/strutil.h>
#include <nlohmann/json.hpp>

namespace millrace {

namespace {

using Json = nlohmann::ordered_json;

std::string dumped(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

template <class T> Json floatJson(T value) {
  if (!std::isfinite(value)) {
    return std::isnan(value) ? "nan" : value > 0 ? "inf" : "-inf";
  }
  // The shortest digits that give the same float32, not those of its exact value as a double.
  return std::is_same_v<T, float> ? *parseDouble(fmt::format("{}", value)) : value;
}

Json itemJson(const Tensor& tensor, std::int64_t index) {
  switch (tensor.dtype()) {
  case DType::String: {
    std::string text(tensor.texts()[index]);
    if (isValidUtf8(text)) {
      return text;
    }
    std::string encoded;
    google::protobuf::Base64Escape(text, &encoded);
    return {{"b64", encoded}};
  }
  case DType::Bool:
    return tensor.data<bool>()[index];
  case DType::UInt64:
    return tensor.data<std::uint64_t>()[index];
  case DType::Float64:
    return floatJson(tensor.numberAt(index));
  case DType::Complex64:
    return Json::array(
        {floatJson(tensor.data<Complex>()[index].real()), floatJson(tensor.data<Complex>()[index].imag())});
  default:
    return isInteger(tensor.dtype()) ? Json(tensor.integerAt(index))
                                     : floatJson(static_cast<float>(tensor.numberAt(index)));
  }
}

Json tensorJson(const Tensor& tensor) {
  Json values = Json::array();
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    values.push_back(itemJson(tensor, i));
  }
  Json json = {{"dtype", dtypeName(tensor.dtype())}, {"shape", tensor.shape().toVector()}};
  json["values"] = std::move(values);
  return json;
}

Json nestedJson(const Structure& structure, const std::function<Json(std::size_t)>& leafJson, std::size_t& next) {
  if (structure.kind == Structure::Kind::Leaf) {
    return leafJson(next++);
  }
  Json json = structure.kind == Structure::Kind::Dict    ? Json::object()
              : structure.kind == Structure::Kind::Tuple ? Json::array()
                                                         : Json();
  for (std::size_t i = 0; i < structure.children.size(); ++i) {
    (json.is_object() ? json[structure.keys[i]] : json[i]) = nestedJson(structure.children[i], leafJson, next);
  }
  return json;
}

Json valueJson(const ElementSpec& spec, const Element& element, Run& run) {
  std::size_t next = 0;
  return nestedJson(
      spec.structure,
      [&](std::size_t index) -> Json {
        const LeafSpec& leaf = spec.leaves[index];
        const Tensor& tensor = element.components[index];
        if (leaf.isPlainTensor()) {
          return tensorJson(tensor);
        }
        if (leaf.kind == LeafSpec::Kind::Dataset) {
          Json members = Json::array();
          const IteratorPtr iterator = run.openNested(tensor);
          for (Element member; iterator->next(member);) {
            members.push_back(valueJson(*leaf.element, member, run));
          }
          return Json::object({{"dataset", members}});
        }
        const auto& parts = tensor.as<Composite>().parts;
        if (leaf.kind == LeafSpec::Kind::Sparse) {
          return {{"indices", tensorJson(parts[0])},
                  {"values", tensorJson(parts[1])},
                  {"dense_shape", tensorJson(parts[2])}};
        }
        Json ragged = tensorJson(parts[0]);
        for (std::size_t level = parts.size() - 1; level > 0; --level) {
          ragged = {{"values", std::move(ragged)},
                    {"row_splits", tensorJson(castTensor(parts[level], leaf.splitsType))}};
        }
        return ragged;
      },
      next);
}

Json elementSpecJson(const ElementSpec& spec) {
  std::size_t next = 0;
  return nestedJson(
      spec.structure,
      [&](std::size_t index) -> Json {
        const LeafSpec& leaf = spec.leaves[index];
        if (leaf.element) {
          return {{"class", "Dataset"}, {"element", elementSpecJson(*leaf.element)}};
        }
        Json shape = leaf.shape.hasRank() ? Json::array() : Json();
        for (const std::int64_t dim : leaf.shape) {
          shape.push_back(dim < 0 ? Json() : Json(dim));
        }
        return {{"class", leaf.className()}, {"dtype", dtypeName(leaf.dtype)}, {"shape", shape}};
      },
      next);
}

} // namespace

std::string elementJson(const ElementSpec& spec, const Element& element, Run& run) {
  return dumped(valueJson(spec, element, run));
}

std::string specJson(const Dataset& dataset) {
  return dumped({{"element", elementSpecJson(dataset.spec())}, {"cardinality", dataset.cardinality()}});
}

} // namespace millrace
