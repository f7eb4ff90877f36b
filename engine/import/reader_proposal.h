#pragma once

#include "engine/document/document.h"
#include <stop_token>

namespace millrace {

/// The stages that read some data, each feeding the next.
struct ReaderProposal {
  void addStage(const std::string& name, const std::string& op,
                const std::vector<std::pair<std::string, std::string>>& arguments);

  /// What was found, and what was assumed or left out, as sentences.
  std::string summary;
  std::vector<proto::Stage> stages;
};

/// Looks into files, or one folder: TFRecords, CSV, text, or images or WAV files with a folder for each class. Paths
/// under `baseDirectory` are written relative to it. Fails, naming the cause, if there is nothing that it can read.
ReaderProposal proposeReader(const std::vector<std::filesystem::path>& paths,
                             const std::filesystem::path& baseDirectory, const std::stop_token& stop);

/// Adds the stages below the others, and feeds the training job from them unless something does. Gives their ids.
std::vector<std::string> addReader(Document& document, const ReaderProposal& proposal);

} // namespace millrace
