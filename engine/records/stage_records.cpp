#include "engine/records/stage_records.h"

#include "engine/formats/spared_files.h"
#include "engine/formats/wire.h"
#include "engine/pipeline/input_files.h"
#include "engine/pipeline/run.h"

namespace millrace {

namespace {

void appendProtoVarint(std::string& bytes, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) {
    bytes += static_cast<char>(value | 0x80);
  }
  bytes += static_cast<char>(value);
}

std::string delimitedField(int number, std::string_view content) {
  std::string bytes(1, static_cast<char>(number << 3 | 2));
  appendProtoVarint(bytes, content.size());
  return bytes.append(content);
}

std::string featureEntry(const std::string& name, const Tensor& tensor) {
  std::string values;
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    if (tensor.dtype() == DType::String) {
      values += delimitedField(1, tensor.texts()[i]);
    } else if (isFloating(tensor.dtype())) {
      appendLittleEndian(values, static_cast<float>(tensor.numberAt(i)));
    } else {
      appendProtoVarint(values, tensor.integerAt(i));
    }
  }
  const std::string feature = tensor.dtype() == DType::String
                                  ? delimitedField(1, values)
                                  : delimitedField(isFloating(tensor.dtype()) ? 2 : 3, delimitedField(1, values));
  return delimitedField(1, delimitedField(1, name) + delimitedField(2, feature));
}

/// A feature is flat, and its length gives back only one unknown dimension.
bool needsShapeFeature(const Shape& shape) {
  int unknown = 0;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    unknown += shape.dim(axis) == unknownDim ? 1 : 0;
  }
  return shape.rank() < 0 || unknown > 1;
}

} // namespace

RecordEncoder::RecordEncoder(const ElementSpec& spec) : spec_(spec) {
  if (spec.structure.kind == Structure::Kind::Leaf && spec.leaves[0].isPlainTensor() &&
      spec.leaves[0].dtype == DType::String && spec.leaves[0].shape.isScalar()) {
    return;
  }
  if (spec.leaves.empty()) {
    invalid("the elements hold no tensor to write");
  }
  names_ = spec.structure.kind == Structure::Kind::Leaf ? std::vector<std::string>{"value"} : spec.leafPaths();
  std::set<std::string> taken;
  for (std::size_t i = 0; i < names_.size(); ++i) {
    const LeafSpec& leaf = spec.leaves[i];
    if (!leaf.isPlainTensor()) {
      invalid(R"(a tf.train.Example cannot hold "{}", which is a {}; turn it into dense tensors first)", names_[i],
              leaf.className());
    }
    if (leaf.dtype == DType::Float64 || leaf.dtype == DType::UInt64 || leaf.dtype == DType::Complex64 ||
        leaf.dtype == DType::Variant) {
      invalid(
          R"(a tf.train.Example cannot hold "{}", which is {}; cast it to float32 or int64, or use tf.io.serialize_tensor)",
          names_[i], leaf.dtype);
    }
    if (!taken.insert(names_[i]).second ||
        (needsShapeFeature(leaf.shape) && !taken.insert(names_[i] + "/shape").second)) {
      invalid(R"(two features would be named after "{}"; rename one)", names_[i]);
    }
  }
}

std::string RecordEncoder::encode(const Element& element) const {
  if (names_.empty()) {
    return std::string(element.components.front().text());
  }
  std::string features;
  for (std::size_t i = 0; i < names_.size(); ++i) {
    const Tensor& tensor = element.components[i];
    features += featureEntry(names_[i], tensor);
    if (needsShapeFeature(spec_.leaves[i].shape)) {
      std::vector<std::int64_t> dims;
      for (int axis = 0; axis < tensor.rank(); ++axis) {
        dims.push_back(tensor.dim(axis));
      }
      features += featureEntry(names_[i] + "/shape", Tensor::vector(dims));
    }
  }
  return delimitedField(1, features);
}

WrittenRecords writeStageRecords(const Plan& plan, Environment& environment, const std::string& stageId,
                                 std::optional<std::int64_t> limit, const RecordTarget& target,
                                 const RecordProgress& progress) {
  Run run(plan, environment, {.stageId = stageId, .stop = progress.stop});
  if (!limit && run.dataset().cardinality() == infiniteCardinality) {
    invalid("the stage never ends; set a limit, or choose a stage before the repeat");
  }
  const RecordEncoder encoder(run.dataset().spec());
  ShardedRecordWriter writer(target, progress);
  const std::vector<std::string> old = target.replacesAnything ? std::vector<std::string>() : target.filesInTheWay();
  for (const std::string& name : old) {
    refuseToReplace(name, namesFile(plan, environment, name) ? "is one of the inputs" : "");
  }
  // A name that a function puts together shows only as the elements' origin.
  std::set<const std::string*> read = {nullptr};
  for (Element element; writer.records() != limit && run.next(element);) {
    for (const std::string& name : read.insert(element.origin.file).second ? old : std::vector<std::string>()) {
      refuseToReplace(name, reasonToSpare(name, OutputKind::Records, {environment.resolve(*element.origin.file)}));
    }
    writer.write(encoder.encode(element));
  }
  return writer.commit();
}

} // namespace millrace
