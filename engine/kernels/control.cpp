#include "engine/core/philox.h"
#include "engine/core/text.h"
#include "engine/function/control_flow.h"
#include "engine/kernels/support.h"

namespace millrace {

namespace {

Value conditional(const Value& condition, const std::function<Value()>& whenTrue,
                  const std::function<Value()>& whenFalse) {
  const auto converted = [](const Value& value) {
    const FlatElement flat = flattenElement(value, ListsAre::Tuples);
    return packElement(flat.spec, flat.operands);
  };
  const Value result =
      traceBranches(
          toOperand(condition), [&] { return std::vector{whenTrue()}; }, [&] { return std::vector{whenFalse()}; })
          .front();
  result.requireSupported();
  return converted(result);
}

/// The first branch whose condition holds, else the last.
Value firstMatching(std::span<const std::pair<Value, Value>> branches) {
  if (branches.empty()) {
    invalid("there are no branches");
  }
  const auto take = [&] { return branches.front().second.call({}); };
  return branches.size() == 1
             ? take()
             : conditional(branches.front().first, take, [&] { return firstMatching(branches.subspan(1)); });
}

Value traceCases(Call& call, const std::vector<std::pair<Value, Value>>& cases) {
  std::vector<std::pair<Value, Value>> branches = cases;
  if (call.has("default")) {
    branches.emplace_back(true, call["default"]);
  }
  return firstMatching(branches);
}

Value traceSwitchCase(Call& call) {
  std::vector<std::pair<Value, Value>> cases;
  const auto add = [&](const Value& index, const Value& function) {
    cases.emplace_back(invoke("tf.equal", {call["branch_index"], index}), function);
  };
  if (const auto* dict = call["branch_fns"].as<Dict>()) {
    for (const auto& [index, function] : dict->items()) {
      add(index, function);
    }
  } else {
    for (const Value& item : call["branch_fns"].items()) {
      if (item.as<Sequence>() != nullptr) {
        add(item.items().at(0), item.items().at(1));
      } else {
        add(std::ssize(cases), item);
      }
    }
  }
  return traceCases(call, cases);
}

Value traceWhileLoop(Call& call) {
  call.accept({"shape_invariants", "parallel_iterations", "back_prop", "swap_memory"});
  const auto variablesOf = [](const Value& state) { return Arguments{state.items()[1].items()}; };
  const Value last = traceLoop(
      Value::tuple({0, Value::tuple(call["loop_vars"].items())}),
      [&](const Value& state) {
        const Value goesOn = call["cond"].call(variablesOf(state));
        return call.has("maximum_iterations")
                   ? invoke("tf.logical_and",
                            {goesOn, invoke("tf.less", {state.items()[0], call["maximum_iterations"]})})
                   : goesOn;
      },
      [&](const Value& state) {
        const Value next = call["body"].call(variablesOf(state));
        return Value::tuple(
            {invoke("tf.add", {state.items()[0], 1}), next.as<Sequence>() != nullptr ? next : Value::tuple({next})});
      });
  return Value::list(last.items()[1].items());
}

void mapOverRows(KernelCall& in, const Function& function) {
  const auto inputCount = static_cast<std::size_t>(function.parameterCount);
  const std::vector<Tensor> captured = in.takeRange(inputCount, function.captureSlots.size());
  Evaluator evaluator(function, captured);
  std::vector<std::vector<Tensor>> columns(function.results.size());
  Evaluation round = in.evaluation();
  for (std::int64_t row = 0; row < in[0].dim(0); ++row, round.randomKey = mixKeys(round.randomKey, 1)) {
    checkStop(*round.stop);
    std::vector<Tensor> values;
    for (std::size_t i = 0; i < inputCount; ++i) {
      if (in[i].dim(0) != in[0].dim(0)) {
        invalid("all of elems must have the same number of rows");
      }
      values.push_back(in[i].row(row));
    }
    evaluator.transform(values, round);
    for (std::size_t i = 0; i < values.size(); ++i) {
      columns[i].push_back(values[i].reshaped(values[i].shape().withInserted(0, 1)));
    }
  }
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const LeafSpec& leaf = function.resultSpec.leaves[i];
    Shape none = {0};
    for (const std::int64_t dim : leaf.shape) {
      none.append(std::max<std::int64_t>(dim, 0));
    }
    in.output(i) = columns[i].empty() ? Tensor(leaf.dtype, none) : concatTensors(columns[i], 0);
  }
}

Value traceMapFunction(Call& call) {
  FlatElement input = flattenElement(call["elems"], ListsAre::Tuples);
  const auto requireDense = [](const ElementSpec& spec) {
    for (const LeafSpec& leaf : spec.leaves) {
      if (leaf.kind != LeafSpec::Kind::Tensor) {
        unsupported("only dense tensors are supported, not {}", leaf.toString());
      }
    }
  };
  requireDense(input.spec);
  if (input.operands.empty()) {
    invalid("elems holds no tensor");
  }
  for (LeafSpec& leaf : input.spec.leaves) {
    leaf.shape = leaf.shape.withoutAxis(0);
  }
  const Closure closure = traceClosure({input.spec}, [&](const std::vector<Value>& row) {
    return flattenElement(call["fn"].call({row}), ListsAre::Tuples);
  });
  ElementSpec result = closure.function->resultSpec;
  requireDense(result);
  for (LeafSpec& leaf : result.leaves) {
    leaf.shape = leaf.shape.withInserted(0, input.operands.front().shape().dim(0));
  }
  input.operands.insert(input.operands.end(), closure.captures.begin(), closure.captures.end());
  return packElement(result,
                     emitMany(
                         input.operands, carrierSpecs(result),
                         [function = closure.function](KernelCall& in) { mapOverRows(in, *function); }, Purity::Fresh));
}

Value emitAssertion(const Value& condition, std::string message) {
  emitMany(
      {invokeTensor("tf.reduce_all", {condition})}, {},
      [message = std::move(message)](KernelCall& in) {
        if (in[0].integer() == 0) {
          invalid("the assertion fails{}{}", message.empty() ? "" : ": ", message);
        }
      },
      Purity::Asserts);
  return {};
}

Value decorator(Call& call) {
  const auto& given = call["args"].items();
  return given.empty() ? Value::function([](const Arguments& arguments) { return arguments.positional.at(0); })
                       : given.front();
}

Value mapStructure(Call& call) {
  const auto& structures = call["args"].items();
  if (structures.empty()) {
    invalid("a structure is needed");
  }
  std::vector<Value> results;
  const Structure structure = flattenStructure(structures.front(), ListsAre::Tuples, results);
  std::vector<Arguments> calls(results.size());
  for (const Value& each : structures) {
    const auto leaves = valuesPerLeaf(each, structure);
    for (std::size_t i = 0; i < calls.size(); ++i) {
      calls[i].positional.push_back(leaves[i]);
    }
  }
  for (std::size_t i = 0; i < calls.size(); ++i) {
    results[i] = call["func"].call(calls[i]);
  }
  return packStructure(structure, results);
}

void registerAssertions(Library& library) {
  const auto messageOf = [](Call& call) {
    call.accept({"summarize"});
    return call.has("message") ? call.text("message") : "";
  };
  library.add("tf.{,debugging.}Assert", "condition, data, summarize=None", "Fails unless the condition holds.",
              [](Call& call) {
                call.accept({"summarize"});
                std::vector<std::string> words;
                for (const Value& item : call["data"].items()) {
                  if (item.as<Text>() != nullptr) {
                    words.push_back(item.toText());
                  }
                }
                return emitAssertion(call["condition"], joined(words, " "));
              });
  for (const std::string relation : {"equal", "less", "less_equal", "greater", "greater_equal"}) {
    library.add("tf.{debugging.,}assert_" + relation, "x, y, message=None, summarize=None",
                "Fails unless this holds for every pair.", [=](Call& call) {
                  return emitAssertion(invoke("tf." + relation, {call["x"], call["y"]}), messageOf(call));
                });
  }
  library.add("tf.debugging.assert_positive", "x, message=None, summarize=None", "Fails unless all are above 0.",
              [=](Call& call) { return emitAssertion(invoke("tf.greater", {call["x"], 0}), messageOf(call)); });
  library.add("tf.debugging.assert_non_negative", "x, message=None, summarize=None", "Fails if any is below 0.",
              [=](Call& call) { return emitAssertion(invoke("tf.greater_equal", {call["x"], 0}), messageOf(call)); });
  library.add("tf.debugging.check_numerics", "tensor, message", "Fails on NaN or infinity.", [](Call& call) {
    emitAssertion(invoke("tf.math.is_finite", {call["tensor"]}), call.text("message"));
    return call["tensor"];
  });
}

} // namespace

void registerControl(Library& library) {
  registerAssertions(library);
  library.add("tf.cond", "pred, true_fn=None, false_fn=None", "Runs one of two functions.", [](Call& call) {
    call.accept({"true_fn", "false_fn"});
    return conditional(
        call["pred"], [&] { return call["true_fn"].call({}); }, [&] { return call["false_fn"].call({}); });
  });
  library.add("tf.case", "pred_fn_pairs, default=None, exclusive=False",
              "Runs the function of the first condition that holds.", [](Call& call) {
                std::vector<std::pair<Value, Value>> cases;
                for (const Value& pair : call["pred_fn_pairs"].items()) {
                  cases.emplace_back(pair.items().at(0), pair.items().at(1));
                }
                if (call.flag("exclusive")) {
                  Value holding = 0;
                  for (const auto& [condition, function] : cases) {
                    holding = invoke("tf.add", {invoke("tf.cast", {condition, DType::Int32}), holding});
                  }
                  emitAssertion(invoke("tf.less", {holding, 2}), "more than one condition holds");
                }
                return traceCases(call, cases);
              });
  library.add("tf.switch_case", "branch_index, branch_fns, default=None", "Runs the function at an index.",
              traceSwitchCase);
  library.add("tf.while_loop",
              "cond, body, loop_vars, shape_invariants=None, parallel_iterations=10, back_prop=True, "
              "swap_memory=False, maximum_iterations=None",
              "Repeats a function while a condition holds.", traceWhileLoop);
  library.add("tf.map_fn",
              "fn, elems, dtype=None, parallel_iterations=None, back_prop=True, swap_memory=False, infer_shape=True, "
              "name=None, fn_output_signature=None",
              "Applies a function to each row.", [](Call& call) {
                call.accept(
                    {"dtype", "parallel_iterations", "back_prop", "swap_memory", "infer_shape", "fn_output_signature"});
                return traceMapFunction(call);
              });
  library.add("tf.vectorized_map", "fn, elems", "Applies a function to each row.", traceMapFunction);
  library.add("tf.function tf.autograph.experimental.do_not_convert", "*args, **kwargs",
              "Leaves a function as it is, since all are traced.", decorator);
  library.add("tf.{name_scope,device,control_dependencies,init_scope} tf.compat.v1.variable_scope", "*args, **kwargs",
              "For `with`; cannot change the elements.", [](Call&) { return Value(); });
  library.add("tf.nest.map_structure", "func, *args", "Applies a function to each leaf.", mapStructure);
  library.add("tf.nest.flatten", "structure", "The leaves, in order.", [](Call& call) {
    std::vector<Value> leaves;
    flattenStructure(call["structure"], ListsAre::Tuples, leaves);
    return Value::list(leaves);
  });
  library.add("tf.is_tensor", "x", "Whether it is a tensor.",
              [](Call& call) -> Value { return call["x"].typeName().ends_with("Tensor"); });
}

} // namespace millrace
