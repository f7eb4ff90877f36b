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

struct NgramRule {
  /// Gives how many it added. `bytes` is the running size of them all.
  std::int64_t addRow(std::span<const std::string_view> words, StringsBuilder& grams, std::int64_t& bytes) const {
    std::int64_t count = 0;
    for (const std::int64_t width : widths) {
      count += addRuns(words, width, std::min(padding, width - 1), grams, bytes);
    }
    return count == 0 && keepsShort && !words.empty()
               ? addRuns(words, std::ssize(words) + 2 * padding, padding, grams, bytes)
               : count;
  }

  std::int64_t addRuns(std::span<const std::string_view> words, std::int64_t width, std::int64_t pads,
                       StringsBuilder& grams, std::int64_t& bytes) const {
    const std::int64_t count = std::max<std::int64_t>(std::ssize(words) + 2 * pads - width + 1, 0);
    requireTensorBytes(count, width);
    for (std::int64_t first = -pads; first < count - pads; ++first) {
      std::string gram;
      for (std::int64_t i = first; i < first + width; ++i) {
        const std::string_view word = i < 0                    ? std::string_view(left)
                                      : i >= std::ssize(words) ? std::string_view(right)
                                                               : words[i];
        requireTensorBytes(bytes += std::ssize(word) + std::ssize(separator));
        gram.append(i == first ? std::string_view() : std::string_view(separator)).append(word);
      }
      grams.add(gram);
    }
    return count;
  }

  std::vector<std::int64_t> widths;
  std::string separator;
  bool keepsShort = false;
  std::string left;
  std::string right;
  /// On each side, but never so much that a run holds only one side's padding.
  std::int64_t padding = 0;
};

NgramRule ngramArguments(Call& call) {
  NgramRule rule{call.integers("ngram_width"), call.text("separator"), call.flag("preserve_short_sequences")};
  constexpr std::int64_t widest = std::numeric_limits<std::int32_t>::max();
  for (const std::int64_t width : rule.widths) {
    if (width < 1 || width > widest) {
      invalid("ngram_width must be at least 1 and fit in 32 bits, not {}", width);
    }
  }
  if (call.has("pad_values")) {
    const Value& pads = call["pad_values"];
    const bool isPair = pads.as<Sequence>() != nullptr && pads.items().size() == 2;
    rule.left = (isPair ? pads.items()[0] : pads).toText();
    rule.right = (isPair ? pads.items()[1] : pads).toText();
    rule.padding = call.has("padding_width") ? std::min(call.integer("padding_width"), widest) : widest;
  }
  if (call.has("padding_width") && rule.padding < 1) {
    invalid("padding_width must be at least 1, and needs pad_values");
  }
  return rule;
}

Value traceNgrams(Call& call) {
  const auto* ragged = call["data"].as<RaggedValue>();
  const Operand words = ragged != nullptr ? ragged->flatValues : call.tensorOf("data", DType::String);
  if (words.dtype() != DType::String) {
    failOnDType(words.dtype());
  }
  if (words.rank() < 1 || (ragged != nullptr && words.rank() > 1)) {
    unsupported("data must have a known rank of 1 or more, and end in its ragged dimension if it has one");
  }
  if (ragged == nullptr) {
    return emit({words}, {DType::String, words.shape().withDim(words.rank() - 1, unknownDim)},
                [rule = ngramArguments(call)](KernelCall& in) {
                  const int last = in[0].rank() - 1;
                  StringsBuilder grams;
                  std::int64_t bytes = 0;
                  std::int64_t count = 0;
                  for (std::int64_t row = 0; row < in[0].shape().count(0, last); ++row) {
                    count = rule.addRow(in[0].texts().subspan(row * in[0].dim(last), in[0].dim(last)), grams, bytes);
                  }
                  return grams.finish(in[0].shape().withDim(last, count));
                });
  }
  const auto parts = emitMany(
      {words, ragged->rowSplits.back()},
      {{DType::String, {unknownDim}}, {DType::Int64, ragged->rowSplits.back().shape()}},
      [rule = ngramArguments(call)](KernelCall& in) {
        StringsBuilder grams;
        std::int64_t bytes = 0;
        std::vector<std::int64_t> splits = {0};
        for (std::int64_t row = 0; row + 1 < in[1].size(); ++row) {
          const std::int64_t first = in[1].integerAt(row);
          splits.push_back(splits.back() +
                           rule.addRow(in[0].texts().subspan(first, in[1].integerAt(row + 1) - first), grams, bytes));
        }
        in.output(0) = grams.finish();
        in.output(1) = Tensor::vector(splits);
      });
  auto result = std::make_shared<RaggedValue>(parts[0], ragged->rowSplits,
                                              ragged->outerShape.withDim(ragged->outerShape.rank() - 1, unknownDim));
  result->rowSplits.back() = parts[1];
  result->splitsType = ragged->splitsType;
  return result;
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
  library.add("tf.strings.ngrams",
              "data, ngram_width, separator=' ', pad_values=None, padding_width=None, preserve_short_sequences=False",
              "Runs of neighbouring strings, joined.", traceNgrams);
}

} // namespace millrace
