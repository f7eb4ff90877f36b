#include "engine/core/text.h"
#include "engine/formats/text_repair.h"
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
    if (const auto fault = diagnoseLines(file.path(), file.available())) {
      warn(*fault);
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
