#include "engine/core/strings_builder.h"
#include "engine/core/text.h"
#include "engine/kernels/support.h"
#include "engine/kernels/text_operations.h"

namespace millrace {

namespace {

constexpr std::int32_t replacementCharacter = 0xfffd;

/// `split(text, pieces)` appends the pieces of one string. A scalar gives a vector, and any other input a ragged
/// tensor.
template <class Piece, class Split> Value splitEach(Call& call, std::string_view name, const Split& split) {
  const Value input = mapStrings(call, name, [](const Operand& x) { return x; });
  const Operand flat = input.as<RaggedValue>() != nullptr ? input.as<RaggedValue>()->flatValues : toOperand(input);
  const auto parts =
      emitMany({flat}, {{dtypeOf<Piece>(), {unknownDim}}, {DType::Int64, {addDims(flat.shape().count(), 1)}}},
               [split](KernelCall& in) {
                 std::vector<Piece> pieces;
                 pieces.reserve(std::min<std::int64_t>(8 * in[0].size(), 1 << 20));
                 Tensor splits = Tensor::zeros(DType::Int64, {in[0].size() + 1});
                 for (std::int64_t i = 0; i < in[0].size(); ++i) {
                   split(in[0].texts()[i], pieces);
                   requireTensorBytes(std::ssize(pieces), sizeof(Piece));
                   splits.data<std::int64_t>()[i + 1] = std::ssize(pieces);
                 }
                 in.output(0) = Tensor::vector(pieces);
                 if constexpr (std::is_same_v<Piece, std::string_view>) {
                   in.output(0).keep(in[0]);
                 }
                 in.output(1) = std::move(splits);
               });
  return nestUnder(input, parts[0], parts[1]);
}

void requireUtf8(Call& call, std::string_view name) { call.choice(name, {"UTF-8", "UTF8"}); }

Value traceSplitAtSeparator(Call& call) {
  return splitEach<std::string_view>(call, "input",
                                     [separator = call.has("sep") ? call.text("sep") : "",
                                      most = call.integer("maxsplit")](std::string_view text, auto& pieces) {
                                       splitLikePython(text, separator, most, pieces);
                                     });
}

/// TensorFlow 1: each character of the separator splits, and the result is sparse.
Value traceSplitAtCharacters(Call& call) {
  const std::string separators = call.has("sep")         ? call.text("sep")
                                 : call.has("delimiter") ? call.text("delimiter")
                                                         : " ";
  const Value rows = splitEach<std::string_view>(
      call, "source", [separators, skipsEmpty = call.flag("skip_empty")](std::string_view text, auto& pieces) {
        for (std::size_t start = 0; start < text.size() + (skipsEmpty || separators.empty() || text.empty() ? 0 : 1);) {
          const std::size_t end =
              separators.empty() ? start + 1 : std::min(text.find_first_of(separators, start), text.size());
          if (end > start || !skipsEmpty) {
            pieces.push_back(text.substr(start, end - start));
          }
          start = separators.empty() ? end : end + 1;
        }
      });
  if (rows.as<RaggedValue>() == nullptr) {
    invalid("source must be a vector");
  }
  return call.choice("result_type", {"SparseTensor", "RaggedTensor"}) == 0 ? raggedToSparse(*rows.as<RaggedValue>())
                                                                           : rows;
}

Value traceUnicodeEncode(Call& call) {
  requireUtf8(call, "output_encoding");
  const Value characters = mapValues(call["input"], [](const Operand& x) {
    return emit({x}, {DType::String, x.shape()}, [](KernelCall& in) {
      StringsBuilder builder;
      for (const std::int64_t code : in[0].integers()) {
        std::string text;
        appendCodePoint(text, code < 0 || code > 0x10ffff || (code >= 0xd800 && code < 0xe000)
                                  ? replacementCharacter
                                  : static_cast<std::int32_t>(code));
        builder.add(text);
      }
      return builder.finish(in[0].shape());
    });
  });
  return invoke("tf.strings.reduce_join", {characters, -1});
}

Value traceNgrams(Call& call) {
  const Operand words = call.tensorOf("data", DType::String);
  if (words.rank() != 1) {
    unsupported("data must be a vector, not of shape {}", words.shape());
  }
  return emit({words}, {DType::String, {unknownDim}},
              [widths = call.integers("ngram_width"), separator = call.text("separator")](KernelCall& in) {
                StringsBuilder builder;
                for (const std::int64_t width : widths) {
                  if (width < 1) {
                    invalid("ngram_width must be at least 1, not {}", width);
                  }
                  // No word is in more runs than this.
                  const std::int64_t uses = std::max<std::int64_t>(std::min(width, in[0].size() - width + 1), 0);
                  requireTensorBytes(uses, in[0].byteSize() + in[0].size() * std::ssize(separator));
                  for (std::int64_t i = 0; width <= in[0].size() - i; ++i) {
                    builder.add(
                        joined(std::vector<std::string>(in[0].texts().begin() + i, in[0].texts().begin() + i + width),
                               separator));
                  }
                }
                return builder.finish();
              });
}

} // namespace

void registerStringSplitting(Library& library) {
  library.add("tf.strings.split", "input, sep=None, maxsplit=-1", "Splits at a separator, or at white space.",
              traceSplitAtSeparator);
  library.add("tf.compat.v1.strings.split", "input, sep=None, maxsplit=-1, result_type='SparseTensor'",
              "The same, giving a sparse tensor.", [](Call& call) {
                const bool sparse = call.choice("result_type", {"SparseTensor", "RaggedTensor"}) == 0;
                const Value rows =
                    sparse && call.tensor("input").rank() == 0
                        ? invoke("tf.strings.split", {Value::list({call["input"]}), call["sep"], call["maxsplit"]})
                        : traceSplitAtSeparator(call);
                return sparse ? raggedToSparse(*rows.as<RaggedValue>()) : rows;
              });
  library.add("tf.compat.v1.string_split",
              "source, sep=None, skip_empty=True, delimiter=None, result_type='SparseTensor'",
              "Splits at any of some characters.", traceSplitAtCharacters);
  library.add("tf.strings.bytes_split", "input", "Splits into bytes.", [](Call& call) {
    return splitEach<std::string_view>(call, "input", [](std::string_view text, auto& pieces) {
      for (const char& byte : text) {
        pieces.emplace_back(&byte, 1);
      }
    });
  });
  library.add("tf.strings.unicode_split", "input, input_encoding", "Splits into characters.", [](Call& call) {
    requireUtf8(call, "input_encoding");
    return splitEach<std::string_view>(call, "input", [](std::string_view text, auto& pieces) {
      while (!text.empty()) {
        const char* start = text.data();
        const bool valid = takeCodePoint(text) >= 0;
        pieces.push_back(valid ? std::string_view(start, text.data()) : "\xef\xbf\xbd");
      }
    });
  });
  library.add("tf.strings.unicode_decode", "input, input_encoding", "The code points.", [](Call& call) {
    requireUtf8(call, "input_encoding");
    return splitEach<std::int32_t>(call, "input", [](std::string_view text, auto& codes) {
      while (!text.empty()) {
        const std::int32_t code = takeCodePoint(text);
        codes.push_back(code < 0 ? replacementCharacter : code);
      }
    });
  });
  library.add("tf.strings.unicode_encode", "input, output_encoding", "Text from code points.", traceUnicodeEncode);
  library.add("tf.strings.ngrams", "data, ngram_width, separator=' '", "Runs of neighbouring strings, joined.",
              traceNgrams);
}

} // namespace millrace
