#pragma once

#include "engine/io/block_reader.h"
#include "engine/stages/stage_call.h"

namespace millrace {

/// Reads the files that its input names, one after another.
class ReaderIterator : public UnaryIterator {
public:
  ReaderIterator(const IteratorContext& context, bool countsLines)
      : UnaryIterator(context), origin_{.isLine = countsLines} {}

protected:
  virtual void startFile(BlockReader& /*file*/) {}
  /// False at the end of the file. InvalidArgument spoils one record; any other error, the rest of the file.
  virtual bool read(BlockReader& file, Element& out) = 0;

  /// Of the record being read.
  Origin& origin() { return origin_; }

private:
  bool produce(Element& out) final;
  void transferFields(StateArchive& archive) final;
  void openFile();

  std::optional<BlockReader> file_;
  /// Tells whether its name still stands for the open file.
  std::uint64_t inode_ = 0;
  Origin origin_;
  bool isAtFirstRecord_ = true;
};

/// Fails, saying what the file is, if it is clearly not text.
void requireTextFile(BlockReader& file);

/// Turns a list of names into an input, and parallel reads into an interleave.
Value expandReader(Call& call, std::string_view op);
ElementSpec defineStringReader(StageCall& call);
/// Checks the arguments that readers share.
std::int64_t readerCardinality(const Dataset& dataset);
std::unique_ptr<InputStream> openCompressed(const Environment& environment, std::string_view path,
                                            std::string_view compression);
/// The sorted names that match. Fails if there are none.
Operand matchingFiles(const Value& patterns);

StageParameter filenamesParameter(std::string initialText);
StageParameter compressionParameter();
StageParameter readBufferParameter();
StageParameter parallelReadsParameter();

} // namespace millrace
