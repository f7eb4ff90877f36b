#pragma once

#include "engine/formats/image.h"
#include "engine/import/reader_proposal.h"
#include <set>

namespace millrace {

/// Each adds the stages that follow one which gives the names of `files`, and a sentence or two to the summary. They
/// take absolute paths, and look at a sample.
void proposeRecordReader(const std::vector<std::string>& files, ReaderProposal& proposal, const std::stop_token& stop);
void proposeCsvReader(const std::vector<std::string>& files, ReaderProposal& proposal);

/// Up to `count` items, spread over all.
std::vector<std::string> spreadSample(const std::vector<std::string>& items, std::size_t count);

/// What some encoded images have in common, and the code that suits them.
class ImageSurvey {
public:
  /// False if the bytes are no image that can be decoded.
  bool add(std::string_view bytes);
  std::string decodingOf(const std::string& expression) const;
  /// Images of different sizes cannot be batched until they are resized.
  bool sizesDiffer() const { return sizes_.size() > 1; }
  static std::string resizingOf(const std::string& expression);

private:
  std::set<ImageFormat> formats_;
  std::set<std::pair<std::int64_t, std::int64_t>> sizes_;
  bool hasColour_ = false;
};

} // namespace millrace
