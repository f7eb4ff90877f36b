#include "engine/options/proto_text.h"

#include "engine/core/limits.h"
#include "engine/core/text.h"
#include "engine/options/option_fields.h"
#include "engine/options/unknown_fields.h"
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/unknown_field_set.h>
#include <map>

namespace millrace {

using google::protobuf::Message;
using google::protobuf::TextFormat;
using google::protobuf::io::Tokenizer;

namespace {

constexpr std::string_view unknownFieldsComment = "# unknown-fields: ";

void readAsTextFormat(Tokenizer& tokens) {
  tokens.set_comment_style(Tokenizer::SH_COMMENT_STYLE);
  tokens.set_allow_f_after_float(true);
}

/// Protobuf's parser trips over a separator after a field that it skips. Every other token keeps its line and column.
std::string withoutFieldSeparators(const std::string& text) {
  google::protobuf::io::ArrayInputStream stream(text.data(), static_cast<int>(text.size()));
  FirstParseError problem;
  Tokenizer tokens(&stream, &problem);
  readAsTextFormat(tokens);
  std::string result;
  std::string brackets = "{";
  while (tokens.Next()) {
    const Tokenizer::Token& token = tokens.current();
    const int newLines = token.line - tokens.previous().line;
    result.append(newLines, '\n').append(token.column - (newLines > 0 ? 0 : tokens.previous().end_column), ' ');
    if (token.text == "{" || token.text == "<" || token.text == "[") {
      brackets += token.text;
    } else if (brackets.size() > 1 && (token.text == "}" || token.text == ">" || token.text == "]")) {
      brackets.pop_back();
    }
    result += (token.text == "," || token.text == ";") && brackets.back() != '[' ? " " : token.text;
  }
  return problem.text.empty() ? result : text;
}

/// Walks a text that the parser has accepted, to pick up the fields that it skipped.
class SkippedFieldReader {
public:
  explicit SkippedFieldReader(const std::string& text)
      : stream_(text.data(), static_cast<int>(text.size())), tokens_(&stream_, &ignored_) {
    readAsTextFormat(tokens_);
    tokens_.Next();
  }

  void readFields(Message& message) {
    std::map<int, int> itemsRead;
    while (!atEnd() && !takeIf("}") && !takeIf(">")) {
      // The name of an extension is in brackets.
      const std::string name = takeValue();
      const bool hasColon = takeIf(":");
      const auto* field = message.GetDescriptor()->FindFieldByName(name);
      const auto& reflection = *message.GetReflection();
      if (field == nullptr) {
        reflection.MutableUnknownFields(&message)->AddLengthDelimited(namedFieldsNumber,
                                                                      name + (hasColon ? ": " : " ") + takeValue());
      } else if (field->message_type() == nullptr) {
        takeValue();
      } else {
        const bool isList = takeIf("[");
        while (takeIf("{") || takeIf("<")) {
          readFields(field->is_repeated()
                         ? *reflection.MutableRepeatedMessage(&message, field, itemsRead[field->number()]++)
                         : *reflection.MutableMessage(&message, field));
          takeIf(",");
        }
        if (isList) {
          takeIf("]");
        }
      }
    }
  }

private:
  bool atEnd() { return tokens_.current().type == Tokenizer::TYPE_END; }
  bool takeIf(std::string_view symbol) {
    const bool isThere = tokens_.current().text == symbol;
    if (isThere) {
      tokens_.Next();
    }
    return isThere;
  }

  std::string takeValue() {
    std::string text;
    int depth = 0;
    for (bool continues = true; continues && !atEnd();) {
      const Tokenizer::Token token = tokens_.current();
      tokens_.Next();
      depth += token.text == "{" || token.text == "<" || token.text == "["   ? 1
               : token.text == "}" || token.text == ">" || token.text == "]" ? -1
                                                                             : 0;
      text += (text.empty() || text.back() == '-' || token.text == ":" || token.text == "," ? "" : " ") + token.text;
      continues = depth > 0 || token.text == "-" ||
                  (token.type == Tokenizer::TYPE_STRING && tokens_.current().type == Tokenizer::TYPE_STRING);
    }
    return text;
  }

  google::protobuf::io::ArrayInputStream stream_;
  FirstParseError ignored_;
  Tokenizer tokens_;
};

std::string printFields(const Message& message, const std::string& indentation) {
  const auto& reflection = *message.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  std::string text;
  for (const auto* field : fields) {
    for (int i = 0; i < (field->is_repeated() ? reflection.FieldSize(message, field) : 1); ++i) {
      if (field->message_type() != nullptr) {
        const Message& inner = field->is_repeated() ? reflection.GetRepeatedMessage(message, field, i)
                                                    : reflection.GetMessage(message, field);
        text +=
            fmt::format("{0}{1} {{\n{2}{0}}}\n", indentation, field->name(), printFields(inner, indentation + "  "));
      } else {
        std::string value;
        TextFormat::PrintFieldValueToString(message, field, field->is_repeated() ? i : -1, &value);
        text += fmt::format("{}{}: {}\n", indentation, field->name(), value);
      }
    }
  }
  const auto& unknown = reflection.GetUnknownFields(message);
  for (int i = 0; i < unknown.field_count(); ++i) {
    if (unknown.field(i).number() == namedFieldsNumber &&
        unknown.field(i).type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED) {
      text += indentation + unknown.field(i).length_delimited() + "\n";
    }
  }
  return text;
}

} // namespace

void FirstParseError::AddError(int line, int column, const std::string& message) {
  if (text.empty()) {
    text = message;
    position = {nullptr, line + 1, column + 1};
  }
}

void parseKeepingUnknownFields(const std::string& text, const std::string& fileName, Message& message) {
  FirstParseError problem;
  TextFormat::Parser parser;
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(limits::scriptNesting);
  parser.RecordErrorsTo(&problem);
  const std::string plain = withoutFieldSeparators(text);
  if (!parser.ParseFromString(plain, &message)) {
    invalid("{}:{}:{}: not valid {}: {}", fileName, problem.position.line, problem.position.column,
            message.GetDescriptor()->name(), problem.text);
  }
  SkippedFieldReader(plain).readFields(message);
  for (const std::string_view line : splitText(text, '\n')) {
    if (line.starts_with(unknownFieldsComment)) {
      const auto words = splitText(trimmed(line.substr(unknownFieldsComment.size())), ' ');
      attachUnknownFields(message, {std::string(words.size() > 1 ? words.front() : ""),
                                    std::string(words.empty() ? "" : words.back())});
    }
  }
}

std::string printKeepingUnknownFields(const Message& message) {
  std::string text = printFields(message, "");
  const std::unique_ptr<Message> numbered = copyOf(message);
  takeNamedFields(*numbered);
  for (const DetachedFields& fields : detachUnknownFields(*numbered)) {
    text += fmt::format("{}{}\n", unknownFieldsComment, trimmed(fields.path + " " + fields.data));
  }
  return text;
}

} // namespace millrace
