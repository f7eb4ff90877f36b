#include "engine/core/text.h"
#include "engine/kernels/batch_rules.h"

namespace millrace {

namespace {

/// For a function of one tensor that TensorFlow also applies to ragged ones.
std::string batchEachValue(BatchCall& call) {
  const std::string name(call.firstParameter());
  return call.with({{name, call.tensor(name).code}});
}

std::string batchThroughFlatValues(BatchCall& call, const std::string& name) {
  const BatchedArgument input = call.tensor(name);
  return input.isRagged ? inRowsOf(input, call.with({{name, input.code + ".flat_values"}}))
                        : call.with({{name, input.code}});
}

BatchRule unconditional(BatchRule rule) {
  return [rule = std::move(rule)](BatchCall& call) {
    call.requireUnconditional();
    return rule(call);
  };
}

/// TensorFlow applies a value for each channel several times as fast once it is repeated for a whole line of pixels.
bool isPerChannel(const BatchedArgument& argument, const BatchedArgument& image) {
  return !argument.varies && argument.dtype == DType::Float32 && argument.rank() == 1 && argument.shape[0] > 1 &&
         argument.shape[0] <= 4 && image.dtype == DType::Float32 && image.rank() == 3 && image.shape[1] >= 16;
}

/// Broadcasting lines shapes up from the right, so an argument of lower rank gets new axes after that of the batch.
std::string batchBroadcast(BatchCall& call, const std::vector<std::string>& names) {
  std::vector<BatchedArgument> arguments;
  int rank = 0;
  for (const std::string& name : names) {
    rank = std::max(rank, arguments.emplace_back(call.tensor(name)).rank());
  }
  call.requireSameRows(arguments);
  const auto ragged = std::ranges::find_if(arguments, &BatchedArgument::isRagged);
  const bool flattens =
      ragged != arguments.end() && (names.size() > 2 || std::ranges::count_if(arguments, &BatchedArgument::varies) > 1);
  BatchCall::Changes changes;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const BatchedArgument& argument = arguments[i];
    std::string code = argument.code;
    if (ragged != arguments.end()) {
      call.require(argument.isRagged ? argument.rank() == rank
                   : argument.varies ? argument.rank() == 0 && rank == 1
                                     : argument.rank() < rank);
      if (flattens && argument.varies) {
        code = argument.isRagged ? fmt::format("{}.flat_values", code)
                                 : fmt::format("tf.gather({}, {}.value_rowids())", code, ragged->code);
      }
    } else if (argument.varies && argument.rank() < rank) {
      code += fmt::format("[:, {}]", joined(std::vector<std::string>(rank - argument.rank(), "None")));
    } else if (names.size() == 2 && isPerChannel(argument, arguments[1 - i])) {
      code = fmt::format("(tf.ones([{}, 1]) * {})", arguments[1 - i].shape[1], code);
    }
    changes.emplace_back(names[i], code);
  }
  return flattens ? inRowsOf(*ragged, call.with(changes)) : call.with(changes);
}

BatchRule broadcasting(std::vector<std::string> names) {
  return [names = std::move(names)](BatchCall& call) { return batchBroadcast(call, names); };
}

std::string batchDivision(BatchCall& call) {
  const auto isPositive = [](std::int64_t number) { return number > 0; };
  if (!isFloating(call.result().dtype) &&
      (call.varies("y") || !std::ranges::all_of(toOperand(call.constant("y")).constant()->integers(), isPositive))) {
    call.requireUnconditional();
  }
  return batchBroadcast(call, {"x", "y"});
}

/// These take tensors of one shape, and scalars.
std::string batchList(BatchCall& call) {
  for (const BatchedArgument& item : call.items("inputs")) {
    call.require(!item.isRagged && item.rank() == (item.varies ? call.result().shape.rank() : 0) &&
                 item.code.starts_with('_'));
  }
  return call.with();
}

std::string batchSubstring(BatchCall& call) {
  call.require(call.tensor("pos").rank() == 0 && call.tensor("len").rank() == 0);
  if (!call.varies("pos") && !call.varies("len")) {
    return batchEachValue(call);
  }
  const BatchedArgument input = call.dense("input");
  const BatchedArgument like = call.dense(call.varies("pos") ? "pos" : "len");
  call.require(input.rank() == 0);
  return call.with({{"pos", call.spread(call.tensor("pos"), like)}, {"len", call.spread(call.tensor("len"), like)}});
}

std::string batchAssertion(BatchCall& call) {
  call.dense("condition");
  // The data are only shown when it fails.
  return call.with(
      {{"condition", fmt::format("tf.reduce_all({})", call.code("condition"))}, {"data", call.code("data")}});
}

std::string batchLike(BatchCall& call) { return batchThroughFlatValues(call, std::string(call.firstParameter())); }

} // namespace

void registerElementWiseBatchRules(Library& library) {
  const auto elementWise = [&](std::string_view names, const BatchRule& rule) {
    library.setBatchRule(names, rule, true);
  };
  elementWise(
      "tf.{exp,sqrt,sin,cos,tan,asin,acos,atan,tanh,sigmoid,floor,round,abs,negative,square,sign,logical_not,cast} "
      "tf.math.{expm1,log,log1p,rsqrt,reciprocal,erf,softplus,ceil,rint,is_nan,is_inf,is_finite} tf.bitwise.invert "
      "tf.{zeros_like,ones_like,nn.relu} tf.io.encode_base64 "
      "tf.strings.{lower,upper,strip,length,regex_replace,regex_full_match,as_string,to_hash_bucket_fast}",
      batchEachValue);
  elementWise("tf.{identity,convert_to_tensor,saturate_cast} tf.math.{real,imag,conj,angle} "
              "tf.compat.v1.to_{float,double,int32,int64} "
              "tf.strings.to_hash_bucket{,_strong} tf.image.{convert_image_dtype,adjust_brightness,adjust_gamma}",
              batchLike);
  elementWise("tf.strings.to_number tf.io.decode_base64", unconditional(batchEachValue));
  elementWise("tf.debugging.check_numerics", unconditional(batchLike));
  elementWise("tf.strings.substr", unconditional(batchSubstring));
  elementWise("LookupTable.lookup", [](BatchCall& call) { return batchThroughFlatValues(call, "keys"); });

  elementWise("tf.{add,subtract,multiply,divide,minimum,maximum,equal,not_equal,less,less_equal,greater,greater_equal} "
              "tf.{logical_and,logical_or,atan2} tf.math.{divide_no_nan,squared_difference,logical_xor} "
              "tf.bitwise.{bitwise_and,bitwise_or,bitwise_xor,left_shift,right_shift}",
              broadcasting({"x", "y"}));
  elementWise("tf.math.{floordiv,floormod} tf.compat.v1.div tf.pow", batchDivision);
  elementWise("tf.clip_by_value", broadcasting({"t", "clip_value_min", "clip_value_max"}));
  elementWise("tf.complex", [](BatchCall& call) {
    call.require(!call.tensor("real").isRagged && !call.tensor("imag").isRagged);
    return batchBroadcast(call, {"real", "imag"});
  });
  elementWise("tf.where", broadcasting({"condition", "x", "y"}));
  elementWise("tf.add_n tf.strings.join", batchList);

  library.setBatchRule("tf.debugging.assert_{equal,less,less_equal,greater,greater_equal}", [](BatchCall& call) {
    call.require(!call.tensor("x").isRagged && !call.tensor("y").isRagged);
    return batchBroadcast(call, {"x", "y"});
  });
  library.setBatchRule("tf.debugging.assert_{positive,non_negative}", onLastAxes(0));
  library.setBatchRule("tf.Assert", batchAssertion);
}

} // namespace millrace
