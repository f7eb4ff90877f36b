#include "engine/core/text.h"
#include "engine/kernels/batch_rules.h"

namespace millrace {

namespace {

Value everyAxis(int rank) {
  std::vector<Value> axes;
  for (int axis = 0; axis < rank; ++axis) {
    axes.emplace_back(axis);
  }
  return rank == 1 ? Value(0) : Value::list(std::move(axes));
}

/// `unset` is None where no axis means all of them.
BatchRule alongAxis(std::string name, Value unset) {
  return [name = std::move(name), unset = std::move(unset)](BatchCall& call) {
    const std::string first(call.firstParameter());
    const BatchedArgument input = call.dense(first);
    return withShiftedAxis(call, name, unset.isNone() ? everyAxis(input.rank()) : unset, {{first, input.code}});
  };
}

bool isAnyType(DType /*dtype*/) { return true; }

/// `raggedAgrees` says for which types a ragged tensor's reduction gives what a dense one's does.
BatchRule reduction(bool (*raggedAgrees)(DType)) {
  return [raggedAgrees](BatchCall& call) {
    const std::string first(call.firstParameter());
    const BatchedArgument input = call.tensor(first);
    call.require(!input.isRagged || (input.rank() == 1 && raggedAgrees(input.dtype)));
    return withShiftedAxis(call, "axis", everyAxis(input.rank()), {{first, input.code}});
  };
}

std::string batchNorm(BatchCall& call) {
  // Over two axes it would be a matrix norm.
  call.require(call.has("axis") || call.dense("tensor").rank() == 1);
  return alongAxis("axis", 0)(call);
}

std::string batchJoinOfStrings(BatchCall& call) {
  // With no axis TensorFlow joins in row-major order, but a list of axes goes from the first that it names.
  call.require(call.has("axis") || call.tensor("inputs").rank() == 1);
  return reduction(isAnyType)(call);
}

std::string batchOneHot(BatchCall& call) {
  const BatchedArgument indices = call.tensor("indices");
  if (!indices.isRagged) {
    return withShiftedAxis(call, "axis", -1, {{"indices", indices.code}});
  }
  call.require(call.constant("axis", -1).toInteger() == -1);
  return inRowsOf(indices, call.with({{"indices", indices.code + ".flat_values"}}));
}

std::string batchLookUpRows(BatchCall& call, const std::string& name) {
  const BatchedArgument indices = call.tensor(name);
  return indices.isRagged ? inRowsOf(indices, call.with({{name, indices.code + ".flat_values"}}))
                          : call.with({{name, indices.code}});
}

std::string batchGather(BatchCall& call) {
  call.require(call.constant("batch_dims", 0).toInteger() == 0);
  if (!call.varies("params")) {
    call.require(call.constant("axis", 0).toInteger() == 0);
    return batchLookUpRows(call, "indices");
  }
  BatchCall::Changes changes = {{"params", call.dense("params").code}};
  if (call.varies("indices")) {
    changes.insert(changes.end(), {{"indices", call.dense("indices").code}, {"batch_dims", "1"}});
  }
  return withShiftedAxis(call, "axis", 0, changes);
}

std::string batchSearchSorted(BatchCall& call) {
  const BatchedArgument values = call.dense("values");
  call.require(values.rank() == 1 && !call.varies("sorted_sequence"));
  return fmt::format("tf.reshape({}, tf.shape({}))",
                     call.with({{"values", fmt::format("tf.reshape({}, [-1])", values.code)}}), values.code);
}

std::string batchMatrixProduct(BatchCall& call) {
  for (const char* name : {"a", "b"}) {
    call.require(!call.tensor(name).isRagged && call.tensor(name).rank() == 2);
  }
  return call.with({{"a", call.tensor("a").code}, {"b", call.tensor("b").code}});
}

std::string batchSequenceMask(BatchCall& call) {
  call.require(call.has("maxlen"));
  return onLastAxes(0)(call);
}

/// These take one image or a batch, and nothing else.
std::string batchImage(BatchCall& call) {
  call.require(call.dense(call.firstParameter()).rank() == 3);
  return onLastAxes(3)(call);
}

} // namespace

BatchRule onLastAxes(int rank) {
  return [rank](BatchCall& call) {
    const std::string name(call.firstParameter());
    const BatchedArgument input = call.dense(name);
    call.require(input.rank() >= rank);
    return call.with({{name, input.code}});
  };
}

std::string withShiftedAxis(BatchCall& call, const std::string& name, const Value& unset, BatchCall::Changes changes) {
  const Value given = call.constant(name, unset);
  const Tensor axes = *toOperand(given, DType::Int64).constant();
  std::vector<std::string> shifted;
  bool isSame = axes.size() > 0;
  for (const std::int64_t axis : axes.integers()) {
    shifted.push_back(std::to_string(axis < 0 ? axis : axis + 1));
    isSame = isSame && axis < 0;
  }
  if (!isSame) {
    changes.emplace_back(name, axes.rank() == 0 ? shifted.front() : "[" + joined(shifted) + "]");
  }
  return call.with(changes);
}

void registerAxisBatchRules(Library& library) {
  library.setBatchRule("tf.reduce_{sum,prod,all,any}", reduction(isAnyType));
  // The mean of ragged integers is a float.
  library.setBatchRule("tf.reduce_mean", reduction([](DType dtype) { return isFloating(dtype); }));
  // Of an empty row, a ragged tensor's least and greatest float are finite, and a dense one's are not.
  library.setBatchRule("tf.reduce_{min,max}", reduction([](DType dtype) { return isInteger(dtype); }));
  library.setBatchRule("tf.strings.reduce_join", batchJoinOfStrings);
  library.setBatchRule("tf.math.{reduce_variance,reduce_std,count_nonzero,l2_normalize} tf.{reverse,roll}",
                       alongAxis("axis", {}));
  library.setBatchRule("tf.{argmax,argmin,cumsum,math.cumprod,split,unstack,expand_dims}", alongAxis("axis", 0));
  library.setBatchRule("tf.{nn.softmax,sort,argsort}", alongAxis("axis", -1));
  library.setBatchRule("tf.nn.moments", alongAxis("axes", {}));
  library.setBatchRule("tf.norm", batchNorm);
  library.setBatchRule("tf.one_hot", batchOneHot);
  library.setBatchRule("tf.gather", batchGather);
  library.setBatchRule("tf.nn.embedding_lookup", [](BatchCall& call) { return batchLookUpRows(call, "ids"); });
  library.setBatchRule("tf.searchsorted", batchSearchSorted);
  library.setBatchRule("tf.sequence_mask", batchSequenceMask);
  library.setBatchRule("tf.matmul", batchMatrixProduct);
  library.setBatchRule("tf.math.top_k tf.signal.{frame,fft,ifft,rfft,irfft,stft,mfccs_from_log_mel_spectrograms} "
                       "tf.image.{rgb_to_grayscale,grayscale_to_rgb,rgb_to_yuv,rgb_to_hsv,hsv_to_rgb}",
                       onLastAxes(1));
  library.setBatchRule("tf.tensordot", [](BatchCall& call) {
    const Value axes = call.constant("axes");
    call.require(axes.get<std::int64_t>() != nullptr);
    return onLastAxes(static_cast<int>(axes.toInteger()))(call);
  });
  library.setBatchRule("tf.linalg.{matrix_transpose,inv} tf.signal.{fft2d,ifft2d,rfft2d,irfft2d}", onLastAxes(2));
  library.setBatchRule("tf.linalg.solve", [](BatchCall& call) {
    return call.with({{"matrix", call.dense("matrix").code}, {"rhs", call.dense("rhs").code}});
  });
  library.setBatchRule("tf.gather_nd", [](BatchCall& call) {
    call.require(call.dense("indices").rank() > 0);
    return call.with();
  });
  library.setBatchRule("tf.math.bincount", [](BatchCall& call) {
    const BatchedArgument values = call.tensor("arr");
    call.require(values.rank() == 1 && call.result().shape.isFullyKnown() && !call.has("weights") && !call.has("axis"));
    // TensorFlow knows nothing of its result's shape.
    return fmt::format("tf.reshape({}, [{}, {}])", call.with({{"arr", values.code}, {"axis", "-1"}}),
                       BatchCall::rowsOf(values), call.result().shape[0]);
  });
  library.setBatchRule(
      "tf.image.{resize,resize_with_pad,resize_with_crop_or_pad,central_crop,flip_left_right,flip_up_down} "
      "tf.image.{rot90,transpose,crop_to_bounding_box,pad_to_bounding_box,per_image_standardization} "
      "tf.image.adjust_{contrast,saturation,hue} tf.compat.v1.image.resize",
      batchImage);
}

} // namespace millrace
