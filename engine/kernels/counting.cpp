#include "engine/core/strings_builder.h"
#include "engine/kernels/support.h"

namespace millrace {

namespace {

/// The inputs are the values, the splits of their rows, the least and the most bins, and perhaps the weights.
Tensor countIntoBins(KernelCall& in, bool isBinary) {
  const std::vector<std::int64_t> values = in[0].integers();
  const std::vector<std::int64_t> splits = in[1].integers();
  const bool isWeighted = in.size() > 4;
  if (isWeighted && in[4].size() != in[0].size()) {
    invalid("there are {} weights for {} values", in[4].size(), in[0].size());
  }
  std::int64_t bins = in[2].integer();
  for (const std::int64_t value : values) {
    if (value < 0) {
      invalid("arr must not be negative, but it holds {}", value);
    }
    bins = std::max(bins, addDims(value, 1));
  }
  bins = std::min(bins, in[3].integer());
  Tensor counts = Tensor::zeros(DType::Float64, {std::ssize(splits) - 1, bins});
  for (std::int64_t row = 0; row < counts.dim(0); ++row) {
    for (std::int64_t i = splits[row]; i < splits[row + 1]; ++i) {
      if (values[i] < bins) {
        double& count = counts.data<double>()[row * bins + values[i]];
        count = isBinary ? 1 : count + (isWeighted ? in[4].numberAt(i) : 1);
      }
    }
  }
  return counts;
}

Value traceBincount(Call& call) {
  const auto* ragged = call["arr"].as<RaggedValue>();
  const Operand values = ragged != nullptr ? ragged->flatValues : call.indices("arr");
  const std::int64_t axis = call.has("axis") ? call.integer("axis") : 0;
  const int rank = ragged != nullptr ? ragged->shape().rank() : values.rank();
  if (!isInteger(values.dtype()) || (axis != 0 && (axis != -1 || rank < 1 || rank > 2))) {
    unsupported("arr must hold integers, and axis must be 0, or -1 of a vector or matrix");
  }
  const bool isByRow = axis == -1 && rank == 2;
  const Operand splits = isByRow && ragged != nullptr
                             ? ragged->rowSplits.front()
                             : emit({values}, {DType::Int64, {unknownDim}}, [isByRow](KernelCall& in) {
                                 std::vector<std::int64_t> starts((isByRow ? in[0].dim(0) : 1) + 1);
                                 for (std::size_t row = 0; row < starts.size(); ++row) {
                                   starts[row] =
                                       static_cast<std::int64_t>(row) * (isByRow ? in[0].dim(1) : in[0].size());
                                 }
                                 return Tensor::vector(starts);
                               });
  const auto bound = [&](const char* name, std::int64_t fallback) {
    return call.has(name) ? call.indices(name) : int64Operand(fallback);
  };
  std::vector<Operand> inputs = {values, splits, bound("minlength", 0), bound("maxlength", INT64_MAX)};
  if (call.has("weights")) {
    const auto* rows = call["weights"].as<RaggedValue>();
    inputs.push_back(rows != nullptr ? rows->flatValues : call.tensor("weights"));
  }
  const DType given = call.dtype("dtype");
  const DType dtype = inputs.size() > 4 ? inputs.back().dtype() : given;
  const std::int64_t bins = inputs[2].asDim() == inputs[3].asDim() ? inputs[2].asDim() : unknownDim;
  const std::int64_t rows = !isByRow ? 1 : ragged != nullptr ? ragged->shape()[0] : values.shape()[0];
  return emit(inputs, {dtype, isByRow ? Shape{rows, bins} : Shape{bins}},
              [=, isBinary = call.flag("binary_output")](KernelCall& in) {
                const Tensor counts = castTensor(countIntoBins(in, isBinary), dtype);
                return isByRow ? counts : counts.reshaped({counts.size()});
              });
}

/// `fill(data, ids, out, width)` gets the segment of each of the data's rows, and the number of items in a row.
template <class Fill> Value emitBySegment(Call& call, const Operand& data, const Fill& fill) {
  const Operand ids = call.indices("segment_ids");
  const Operand count = call.indices("num_segments");
  const Shape shape = data.rank() < 0 || ids.rank() < 0 || ids.rank() > data.rank()
                          ? Shape::unknown()
                          : Shape{count.asDim()} + data.shape().slice(ids.rank());
  return emit({data, ids, count}, {data.dtype(), shape}, [fill](KernelCall& in) {
    if (in[1].rank() > in[0].rank() || in[0].shape().slice(0, in[1].rank()) != in[1].shape()) {
      invalid("the shape {} of the data must start with {}, that of segment_ids", in[0].shape(), in[1].shape());
    }
    const std::vector<std::int64_t> segments = in[1].integers();
    if (const auto last = std::ranges::max_element(segments); last != segments.end() && *last >= in[2].integer()) {
      invalid("the segment {} is out of range for {} segments", *last, in[2].integer());
    }
    const Shape row = in[0].shape().slice(in[1].rank());
    return fill(in[0], segments, Shape{in[2].integer()} + row, row.count());
  });
}

enum class Fold : std::uint8_t { Least, Greatest, Product };

Value traceSegmentFold(Call& call, Fold fold) {
  return emitBySegment(
      call, call.tensor("data"),
      [fold](const Tensor& data, const std::vector<std::int64_t>& segments, const Shape& shape, std::int64_t width) {
        return visitDType(NumberTypes(), data.dtype(), [&]<class T>(T) {
          using Limits = std::numeric_limits<T>;
          const T start = fold == Fold::Least ? Limits::max() : fold == Fold::Greatest ? Limits::lowest() : T(1);
          Tensor out = Tensor::filled(shape, Tensor::scalar(start));
          for (std::int64_t i = 0; i < data.size(); ++i) {
            if (const std::int64_t segment = segments[i / width]; segment >= 0) {
              T& held = out.data<T>()[segment * width + i % width];
              const T value = data.data<T>()[i];
              held = fold == Fold::Least      ? std::min(held, value)
                     : fold == Fold::Greatest ? std::max(held, value)
                                              : static_cast<T>(held * value);
            }
          }
          return out;
        });
      });
}

Value traceSegmentJoin(Call& call) {
  return emitBySegment(call, call.tensorOf("inputs", DType::String),
                       [separator = call.text("separator")](const Tensor& data,
                                                            const std::vector<std::int64_t>& segments,
                                                            const Shape& shape, std::int64_t width) {
                         std::vector<std::optional<std::string>> texts(shape.count());
                         for (std::int64_t i = 0; i < data.size(); ++i) {
                           if (segments[i / width] < 0) {
                             invalid("a segment must not be negative");
                           }
                           std::optional<std::string>& text = texts[segments[i / width] * width + i % width];
                           (text ? text->append(separator) : text.emplace()).append(data.texts()[i]);
                         }
                         StringsBuilder joined;
                         for (const auto& text : texts) {
                           joined.add(text.value_or(""));
                         }
                         return joined.finish(shape);
                       });
}

} // namespace

void registerCounting(Library& library) {
  library.add("tf.math.bincount",
              "arr, weights=None, minlength=None, maxlength=None, dtype=tf.int32, name=None, axis=None, "
              "binary_output=False",
              "How often each integer occurs, in all or in each row.", traceBincount);
  const std::array<std::pair<const char*, Fold>, 3> folds = {
      {{"min", Fold::Least}, {"max", Fold::Greatest}, {"prod", Fold::Product}}};
  for (const auto& each : folds) {
    library.add(std::string("tf.math.unsorted_segment_") + each.first, "data, segment_ids, num_segments",
                "Reduces the rows of each segment.",
                [fold = each.second](Call& call) { return traceSegmentFold(call, fold); });
  }
  library.add("tf.strings.unsorted_segment_join", "inputs, segment_ids, num_segments, separator=''",
              "Joins the strings of each segment.", traceSegmentJoin);
}

} // namespace millrace
