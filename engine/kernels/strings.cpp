#include "engine/core/strings_builder.h"
#include "engine/core/text.h"
#include "engine/formats/csv.h"
#include "engine/kernels/reductions.h"
#include "engine/kernels/text_operations.h"
#include <cmath>
#include <google/protobuf/stubs/strutil.h>
#include <re2/re2.h>

namespace millrace {

namespace {

/// `change(text, builder)` adds one string, which may be a view of the input.
template <class Change> Value changeStrings(Call& call, Change change) {
  return mapStrings(call, "input", [&](const Operand& x) {
    return emit({x}, x.spec(), [change](KernelCall& in) {
      StringsBuilder builder(in[0].size(), in[0].byteSize());
      builder.borrow(in[0]);
      for (const std::string_view text : in[0].texts()) {
        change(text, builder);
      }
      return builder.finish(in[0].shape());
    });
  });
}

template <class T, class Measure> Value measureStrings(Call& call, Measure measure) {
  return mapStrings(call, "input", [&](const Operand& x) {
    return emit({x}, {dtypeOf<T>(), x.shape()}, [measure](KernelCall& in) {
      Tensor out(dtypeOf<T>(), in[0].shape());
      std::transform(in[0].texts().begin(), in[0].texts().end(), out.data<T>(), measure);
      return out;
    });
  });
}

Value changeCase(Call& call, bool toUpper) {
  if (call.choice("encoding", {"", "utf-8"}) == 1) {
    return changeStrings(
        call, [toUpper](std::string_view text, StringsBuilder& out) { out.add(changeUnicodeCase(text, toUpper)); });
  }
  return changeStrings(call, [first = toUpper ? 'a' : 'A'](std::string_view text, StringsBuilder& out) {
    std::transform(text.begin(), text.end(), out.addUnset(text.size()), [first](char c) {
      return static_cast<unsigned char>(c - first) < 26 ? static_cast<char>(c ^ 32) : c;
    });
  });
}

bool startsCharacter(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) != 0x80; }
bool countsCharacters(Call& call) { return call.choice("unit", {"BYTE", "UTF8_CHAR"}) == 1; }

std::string_view substring(std::string_view text, std::int64_t position, std::int64_t length, bool byCharacter) {
  const std::int64_t size = byCharacter ? std::count_if(text.begin(), text.end(), startsCharacter) : std::ssize(text);
  if (position < -size || position > size) {
    invalid("pos {} is out of range for {}", position, excerpt(text));
  }
  const auto offsetOf = [&](std::int64_t unit) {
    return !byCharacter ? unit : std::find_if(text.begin(), text.end(), [&](char byte) {
                                   return startsCharacter(byte) && unit-- == 0;
                                 }) - text.begin();
  };
  position += position < 0 ? size : 0;
  const std::int64_t start = offsetOf(position);
  return text.substr(start, offsetOf(length < 0 || length > size - position ? size : position + length) - start);
}

Value traceSubstr(Call& call) {
  return mapStrings(call, "input", [&](const Operand& x) {
    const Operand position = call.indices("pos");
    return emit({x, position, call.indices("len")}, {DType::String, broadcastShapes(x.shape(), position.shape())},
                [byCharacter = countsCharacters(call)](KernelCall& in) {
                  const Shape shape = broadcastShapes(in[0].shape(), in[1].shape());
                  const std::array<Tensor, 3> parts = {broadcastTensor(in[0], shape), broadcastTensor(in[1], shape),
                                                       broadcastTensor(in[2], shape)};
                  Tensor out(DType::String, shape);
                  for (std::int64_t i = 0; i < out.size(); ++i) {
                    out.data<std::string_view>()[i] =
                        substring(parts[0].texts()[i], parts[1].integerAt(i), parts[2].integerAt(i), byCharacter);
                  }
                  out.keep(in[0]);
                  return out;
                });
  });
}

Value traceReduceJoin(Call& call) {
  return Reduction(call).apply(
      mapStrings(call, "inputs", [](const Operand& x) { return x; }), DType::String,
      [separator = call.text("separator")](const Tensor& lines) {
        requireTensorBytes(addDims(lines.byteSize(), multiplyDims(lines.size(), std::ssize(separator))));
        const AxisView view(lines.shape(), 1);
        StringsBuilder builder;
        for (std::int64_t line = 0; line < view.outer * view.inner; ++line) {
          std::string text;
          for (std::int64_t i = 0; i < view.length; ++i) {
            text.append(i == 0 ? "" : separator).append(lines.texts()[view.lineStart(line) + i * view.inner]);
          }
          builder.add(text);
        }
        return builder.finish();
      });
}

Value traceJoin(Call& call) {
  const Value& inputs = call["inputs"];
  Value result;
  for (const Value& part : inputs.as<Symbol>() != nullptr ? invoke("tf.unstack", {inputs}).items() : inputs.items()) {
    result =
        result.isNone()
            ? invoke("tf.identity", {part})
            : invoke("tf.add",
                     {call.text("separator").empty() ? result : invoke("tf.add", {result, call["separator"]}), part});
  }
  call.accept({"separator"});
  return result;
}

std::shared_ptr<const RE2> compilePattern(Call& call) {
  auto pattern = std::make_shared<const RE2>(call.text("pattern"), RE2::Quiet);
  if (!pattern->ok()) {
    invalid("{} is not a valid RE2 pattern: {}", excerpt(pattern->pattern()), pattern->error());
  }
  return pattern;
}

Value traceToNumber(Call& call) {
  const DType dtype = call.dtype("out_type");
  return mapStrings(call, "input", [&](const Operand& x) {
    return emit({x}, {dtype, x.shape()}, [dtype](KernelCall& in) {
      Tensor out(dtype, in[0].shape());
      for (std::int64_t i = 0; i < out.size(); ++i) {
        if (!parseNumberInto(in[0].texts()[i], out, i)) {
          invalid("{} is not a valid {}", excerpt(in[0].texts()[i]), dtype);
        }
      }
      return out;
    });
  });
}

Value traceAsString(Call& call) {
  const std::int64_t precision = call.integer("precision");
  const std::int64_t width = call.integer("width");
  const std::string fill = call.text("fill");
  if (precision > 1000 || width > 1000 || (!fill.empty() && fill != "0" && fill != " ")) {
    invalid("precision and width must be at most 1000, and fill a zero or a space");
  }
  const std::string layout = fmt::format("{{:{}{}", fill == "0" ? "0" : "", width > 0 ? std::to_string(width) : "");
  const std::string real = fmt::format("{}.{}{}}}", layout, precision < 0 ? 6 : precision,
                                       call.flag("shortest")     ? 'g'
                                       : call.flag("scientific") ? 'e'
                                                                 : 'f');
  return mapValues(call["input"], [&](const Operand& x) {
    return x.dtype() == DType::String
               ? x
               : emit({x}, {DType::String, x.shape()}, [real, whole = layout + "d}"](KernelCall& in) {
                   StringsBuilder builder(in[0].size());
                   for (std::int64_t i = 0; i < in[0].size(); ++i) {
                     if (in[0].dtype() == DType::Bool) {
                       builder.addView(in[0].integerAt(i) != 0 ? "true" : "false");
                     } else {
                       builder.add(isInteger(in[0].dtype()) ? fmt::format(fmt::runtime(whole), in[0].integerAt(i))
                                                            : fmt::format(fmt::runtime(real), in[0].numberAt(i)));
                     }
                   }
                   return builder.finish(in[0].shape());
                 });
  });
}

} // namespace

void registerStrings(Library& library) {
  library.add("tf.strings.lower", "input, encoding=''", "In lower case; ASCII only, unless the encoding is utf-8.",
              [](Call& call) { return changeCase(call, false); });
  library.add("tf.strings.upper", "input, encoding=''", "In upper case; ASCII only, unless the encoding is utf-8.",
              [](Call& call) { return changeCase(call, true); });
  library.add(
      "tf.strings.strip tf.compat.v1.string_strip", "input", "Without white space at either end.", [](Call& call) {
        return changeStrings(call, [](std::string_view text, StringsBuilder& out) { out.addView(trimmed(text)); });
      });
  library.add("tf.strings.length", "input, unit='BYTE'", "The length of each.", [](Call& call) {
    return measureStrings<std::int32_t>(call, [byCharacter = countsCharacters(call)](std::string_view text) {
      return static_cast<std::int32_t>(byCharacter ? std::count_if(text.begin(), text.end(), startsCharacter)
                                                   : std::ssize(text));
    });
  });
  library.add("tf.io.encode_base64", "input, pad=False", "Web-safe Base64.", [](Call& call) {
    return changeStrings(call, [pads = call.flag("pad")](std::string_view text, StringsBuilder& out) {
      std::string encoded;
      google::protobuf::WebSafeBase64EscapeWithPadding(std::string(text), &encoded);
      out.add(std::string_view(encoded).substr(0, pads ? std::string::npos : encoded.find('=')));
    });
  });
  library.add("tf.io.decode_base64", "input", "Decodes web-safe Base64.", [](Call& call) {
    return changeStrings(call, [](std::string_view text, StringsBuilder& out) {
      std::string bytes;
      if (!google::protobuf::WebSafeBase64Unescape(std::string(text), &bytes)) {
        invalid("{} is not web-safe Base64, which has - and _ for + and /", excerpt(text));
      }
      out.add(bytes);
    });
  });
  library.add("tf.strings.substr tf.compat.v1.substr", "input, pos, len, unit='BYTE'", "A part of each.", traceSubstr);
  library.add("tf.strings.join tf.compat.v1.string_join", "inputs, separator=''",
              "Joins several tensors, item by item.", traceJoin);
  library.add("tf.strings.reduce_join tf.compat.v1.reduce_join", "inputs, axis=None, keepdims=False, separator=''",
              "Joins along an axis.", traceReduceJoin);
  library.add("tf.strings.regex_replace tf.compat.v1.regex_replace", "input, pattern, rewrite, replace_global=True",
              "Replaces what an RE2 pattern matches.", [](Call& call) {
                return changeStrings(
                    call, [pattern = compilePattern(call), rewrite = call.text("rewrite"),
                           everywhere = call.flag("replace_global")](std::string_view text, StringsBuilder& out) {
                      requireTensorBytes(std::ssize(text) + 1, std::ssize(rewrite));
                      std::string changed(text);
                      if (everywhere) {
                        RE2::GlobalReplace(&changed, *pattern, rewrite);
                      } else {
                        RE2::Replace(&changed, *pattern, rewrite);
                      }
                      out.add(changed);
                    });
              });
  library.add("tf.strings.regex_full_match", "input, pattern", "Whether an RE2 pattern matches the whole of each.",
              [](Call& call) {
                return measureStrings<bool>(call, [pattern = compilePattern(call)](std::string_view text) {
                  return RE2::FullMatch({text.data(), text.size()}, *pattern);
                });
              });
  library.add("tf.strings.to_number tf.compat.v1.string_to_number", "input, out_type=tf.float32", "Parses numbers.",
              traceToNumber);
  library.add("tf.{strings.,}as_string", "input, precision=-1, scientific=False, shortest=False, width=-1, fill=''",
              "Writes numbers as text.", traceAsString);
}

} // namespace millrace
