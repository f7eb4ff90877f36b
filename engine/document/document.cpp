#include "engine/document/document.h"

#include "engine/core/text.h"
#include "engine/document/outputs.h"
#include "engine/formats/file_kind.h"
#include "engine/io/atomic_file.h"
#include "engine/io/input_stream.h"
#include "engine/options/proto_text.h"
#include "engine/options/unknown_fields.h"
#include <google/protobuf/text_format.h>
#include <map>
#include <set>

namespace millrace {

namespace {

using google::protobuf::TextFormat;

/// Writes code one line per literal, which the text format joins again, so that documents diff and merge by line.
class LineByLinePrinter final : public TextFormat::FastFieldValuePrinter {
public:
  void PrintString(const std::string& value, TextFormat::BaseTextGenerator* out) const override {
    const auto lines = splitText(value, '\n');
    for (std::size_t i = 0; i < lines.size(); ++i) {
      const bool isLast = i + 1 == lines.size();
      if (isLast && i > 0 && lines[i].empty()) {
        break;
      }
      std::string literal = pythonQuoted(std::string(lines[i]) + (isLast ? "" : "\n"));
      out->PrintString((i > 0 ? "\n    " : "") + literal.substr(literal.find('"')));
    }
  }
};

/// The parser would only complain of the first odd character.
void requireMergedUtf8(std::string_view text, const std::string& fileName) {
  if (looksLikeUtf16(text)) {
    invalid("{} is UTF-16, but a Millrace document is UTF-8; save it as UTF-8", fileName);
  }
  if (!diagnosePackaging(text).text.empty()) {
    invalid("{} is not a Millrace document: it {}", fileName, describeUnknownData(text));
  }
  const auto lines = splitText(text, '\n');
  const auto marker = std::ranges::find_if(lines, [](std::string_view line) {
    return line.starts_with("<<<<<<< ") || line.starts_with("=======") || line.starts_with(">>>>>>> ");
  });
  if (marker != lines.end()) {
    invalid("{}:{}: the document holds a merge conflict; keep one side, and remove the lines of <<<<<<<, ======= and "
            ">>>>>>>",
            fileName, marker - lines.begin() + 1);
  }
}

void requireKnownVersion(std::string_view text, const std::string& fileName) {
  Document header;
  FirstParseError ignored;
  TextFormat::Parser lenient;
  lenient.AllowUnknownField(true);
  lenient.SetRecursionLimit(limits::scriptNesting);
  lenient.RecordErrorsTo(&ignored);
  lenient.ParseFromString(std::string(text), &header);
  if (header.format_version() > documentFormatVersion) {
    fail(ErrorCode::FailedPrecondition,
         "{} has format version {}, but this Millrace reads up to {}; update Millrace to open it", fileName,
         header.format_version(), documentFormatVersion);
  }
}

void checkReferences(const Document& document) {
  if (document.format_version() < 1) {
    invalid("format_version is missing, so this is not a Millrace document");
  }
  if (document.stages_size() > limits::stages) {
    invalid("a pipeline may have at most {} stages", limits::stages);
  }
  std::set<std::string> ids;
  for (const proto::Stage& stage : document.stages()) {
    if (stage.id().empty() || !ids.insert(stage.id()).second) {
      invalid("the stage {} has an id that is empty or used twice", excerpt(stage.name()));
    }
  }
  std::set<std::string> names;
  for (const proto::Output& output : outputsOf(document)) {
    if (!output.stage().empty() && !ids.contains(output.stage())) {
      invalid("the output {} is not the id of a stage", excerpt(output.stage()));
    }
    if (output.name().empty() || !names.insert(output.name()).second) {
      invalid("the output {} has a name that is empty or used twice", excerpt(output.name()));
    }
  }
  for (const proto::Note& note : document.notes()) {
    if (note.id().empty() || !ids.insert(note.id()).second) {
      invalid("the note {} has an id that is empty or used twice", excerpt(note.text()));
    }
  }
  stagesInOrder(document);
}

std::filesystem::path folderOf(const std::filesystem::path& documentPath) {
  return std::filesystem::weakly_canonical(std::filesystem::absolute(documentPath)).parent_path();
}

class StageOrder {
public:
  explicit StageOrder(const Document& document) {
    for (const proto::Stage& stage : document.stages()) {
      byId_.emplace(stage.id(), &stage);
    }
  }

  void visit(const proto::Stage& stage) {
    const auto [mark, isNew] = finished_.emplace(&stage, false);
    if (!isNew && !mark->second) {
      invalid("the stage {} is wired in a circle", excerpt(stage.name()));
    }
    if (!isNew) {
      return;
    }
    for (const std::string& input : stage.inputs()) {
      if (!byId_.contains(input)) {
        invalid("the stage {} reads from {}, which is not the id of a stage", excerpt(stage.name()), excerpt(input));
      }
      visit(*byId_.at(input));
    }
    mark->second = true;
    order.push_back(&stage);
  }

  std::vector<const proto::Stage*> order;

private:
  std::map<std::string_view, const proto::Stage*> byId_;
  std::map<const proto::Stage*, bool> finished_;
};

} // namespace

Document newDocument() {
  Document document;
  document.set_format_version(documentFormatVersion);
  document.set_definitions("import tensorflow as tf\n");
  return document;
}

Document parseDocument(std::string_view text, const std::string& fileName) {
  if (text.starts_with("\xef\xbb\xbf")) {
    text.remove_prefix(3);
  }
  requireMergedUtf8(text, fileName);
  requireKnownVersion(text, fileName);
  Document document;
  FirstParseError problem;
  TextFormat::Parser parser;
  parser.RecordErrorsTo(&problem);
  if (!parser.ParseFromString(std::string(text), &document)) {
    invalid("{}:{}:{}: not a valid Millrace document: {}", fileName, problem.position.line, problem.position.column,
            problem.text);
  }
  try {
    const auto kept = document.unknown_fields();
    document.clear_unknown_fields();
    for (const proto::UnknownFields& fields : kept) {
      attachUnknownFields(document, {fields.path(), fields.data()});
    }
    // Only now, since a field that the writer did not know may be one that this version knows.
    checkReferences(document);
    // Version 2 only adds fields.
    document.set_format_version(documentFormatVersion);
  } catch (Error& error) {
    error.message = fileName + ": " + error.message;
    throw;
  }
  return document;
}

std::string printDocument(const Document& document) {
  TextFormat::Printer printer;
  printer.SetDefaultFieldValuePrinter(new LineByLinePrinter);
  std::string text;
  Document printable = document;
  for (const DetachedFields& fields : detachUnknownFields(printable)) {
    proto::UnknownFields& kept = *printable.add_unknown_fields();
    kept.set_path(fields.path);
    kept.set_data(fields.data);
  }
  printer.PrintToString(printable, &text);
  return text;
}

Document loadDocument(const std::filesystem::path& path) { return parseDocument(readTextFile(path), path.string()); }
void saveDocument(const Document& document, const std::filesystem::path& path) {
  writeFileAtomically(path, printDocument(document));
}

std::filesystem::path baseDirectoryOf(const Document& document, const std::filesystem::path& documentPath) {
  return document.base_directory().empty() ? folderOf(documentPath)
                                           : (folderOf(documentPath) / document.base_directory()).lexically_normal();
}

void setBaseDirectory(Document& document, const std::filesystem::path& directory,
                      const std::filesystem::path& documentPath) {
  const std::string relative =
      std::filesystem::proximate(directory.empty() ? "." : directory, folderOf(documentPath)).string();
  document.set_base_directory(relative == "." ? "" : relative);
}

const proto::Stage* findDocumentStage(const Document& document, std::string_view id) {
  const auto found = std::find_if(document.stages().begin(), document.stages().end(),
                                  [&](const proto::Stage& stage) { return stage.id() == id; });
  return found == document.stages().end() ? nullptr : &*found;
}

const proto::Argument* findArgument(const proto::Stage& stage, std::string_view name) {
  const auto found = std::find_if(stage.arguments().begin(), stage.arguments().end(),
                                  [&](const proto::Argument& argument) { return argument.name() == name; });
  return found == stage.arguments().end() ? nullptr : &*found;
}

std::vector<const proto::Stage*> stagesInOrder(const Document& document, std::string_view lastId) {
  StageOrder sorter(document);
  for (const proto::Stage& stage : document.stages()) {
    if (lastId.empty() || stage.id() == lastId) {
      sorter.visit(stage);
    }
  }
  return sorter.order;
}

} // namespace millrace
