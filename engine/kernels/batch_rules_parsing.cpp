#include "engine/kernels/batch_rules.h"

namespace millrace {

namespace {

std::string batchParseExample(BatchCall& call) {
  const BatchedArgument records = call.dense("serialized");
  call.require(records.rank() == 0 && !call.has("example_names"));
  // A batch of FixedLenSequenceFeature is padded, which would lose each element's length.
  std::string ragged;
  for (const auto& [name, feature] : call.constant("features").as<Dict>()->items()) {
    if (feature.isRecord("FixedLenSequenceFeature")) {
      call.require(toShape(feature.field("shape")).isScalar());
      ragged += fmt::format(", {}: tf.io.RaggedFeature({}, row_splits_dtype=tf.int64)", call.hold(name),
                            typeCode(toDType(feature.field("dtype"))));
    }
  }
  const std::string features = call.code("features");
  return call.with({{"features", ragged.empty() ? features : fmt::format("{{**{}{}}}", features, ragged)}},
                   "tf.io.parse_example");
}

std::string batchDecodeRaw(BatchCall& call) {
  call.require(call.isUniform() || call.has("fixed_length"));
  return onLastAxes(0)(call);
}

/// One string gives a vector, and a batch of them ragged rows.
std::string batchSplit(BatchCall& call) {
  call.require(call.dense("input").rank() == 0);
  return onLastAxes(0)(call);
}

/// A sparse batch only ever comes from parsing, so each row is full up to its length.
BatchRule sparseAsRagged(std::string name) {
  return [name = std::move(name)](BatchCall& call) {
    return fmt::format("tf.RaggedTensor.from_sparse({})", call.sparse(name));
  };
}

} // namespace

void registerParsingBatchRules(Library& library) {
  library.setBatchRule("tf.io.parse_single_example tf.io.parse_example", batchParseExample);
  library.setBatchRule("tf.io.decode_csv tf.bitcast", onLastAxes(0));
  library.setBatchRule("tf.io.decode_raw", batchDecodeRaw);
  library.setBatchRule("tf.strings.{split,bytes_split,unicode_split,unicode_decode}", batchSplit);
  library.setBatchRule("tf.strings.ngrams", [](BatchCall& call) {
    call.require(call.tensor("data").rank() == 1 && call.tensor("data").isRagged);
    return call.with();
  });
  library.setBatchRule("tf.strings.unicode_encode", [](BatchCall& call) {
    call.require(call.tensor("input").rank() == 1);
    return call.with();
  });
  library.setBatchRule("tf.sparse.to_dense", sparseAsRagged("sp_input"));
  library.setBatchRule("SparseTensor.values", sparseAsRagged("self"));
}

} // namespace millrace
