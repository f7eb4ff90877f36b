#include "engine/core/text.h"
#include "engine/formats/csv.h"
#include "engine/formats/file_kind.h"
#include "engine/stages/sources/reader.h"
#include "engine/stages/stages.h"

namespace millrace {

namespace {

class TextLineIterator final : public ReaderIterator {
public:
  explicit TextLineIterator(const IteratorContext& context) : ReaderIterator(context, true) {}

private:
  void startFile(BlockReader& file) override {
    file.require(2);
    const std::string_view start = file.available();
    if (const Hint diagnosis = diagnoseNonText(start); !diagnosis.text.empty()) {
      warn({.kind = "other_format", .text = file.path() + ' ' + diagnosis.text, .remedy = diagnosis.remedy});
    } else if (start.starts_with(utf8ByteOrderMark)) {
      warn({.kind = "byte_order_mark",
            .text = file.path() + " starts with a byte order mark, which becomes part of its first line, here and in "
                                  "TensorFlow; save it as plain UTF-8",
            .remedy = Remedy::repairing(file.path(), TextRepair::Kind::ByteOrderMark)});
    } else if (start.find('\n') == std::string_view::npos && start.find('\r') < start.size() - 1) {
      warn({.kind = "line_endings",
            .text = file.path() +
                    " ends its lines with CR alone, so it is one line, here and in TensorFlow; save it with LF"});
    }
  }

  bool read(BlockReader& file, Element& out) override {
    const auto line = readLine(file);
    if (!line) {
      return false;
    }
    // TensorFlow deletes every CR, wherever it stands.
    const std::size_t carriageReturn = line->find('\r');
    if (carriageReturn >= line->size() - 1) {
      out.resetToSingle().setString(line->substr(0, carriageReturn), file.owner());
    } else {
      out.resetToSingle() = Tensor::string(replacedAll(*line, "\r", ""));
    }
    return true;
  }
};

} // namespace

StageDescriptor textLineStage() {
  return {.op = "text_lines",
          .title = "Text lines",
          .category = StageCategory::Source,
          .help = "The lines of text files.",
          .functionNames = "tf.data.TextLineDataset",
          .parameters = {filenamesParameter(R"("train.txt")"), compressionParameter(), readBufferParameter(),
                         parallelReadsParameter()},
          .flow = {.count = Count::Expands, .handling = Handling::Changes, .canFail = true},
          .rawOps = "TextLineDataset",
          .traits = {.isReader = true},
          .expand = [](Call& call) { return expandReader(call, "text_lines"); },
          .define = defineStringReader,
          .cardinality = readerCardinality,
          .iterate = iterateWith<TextLineIterator>};
}

} // namespace millrace
