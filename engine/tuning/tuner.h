#pragma once

#include "engine/tuning/advice.h"
#include <functional>
#include <optional>

namespace millrace {

struct Trial {
  std::string title;
  Fidelity fidelity = Fidelity::Exact;
  bool isKept = false;
  /// The time ran out before it was tried.
  bool isUntried = false;
  /// Elements per second; 0 if it was not timed.
  double rateBefore = 0;
  double rateAfter = 0;
  /// Its effect, or why it was dropped or not tried, in a few words.
  std::string outcome;
};

struct TuneReport {
  bool hasChanges() const { return std::ranges::any_of(trials, &Trial::isKept); }

  /// Such as "Nothing helped", or "The time ran out".
  std::string headline() const;

  /// With the changes that were kept.
  Document document;
  std::vector<Trial> trials;
  /// Where the rates come from, such as "measured in TensorFlow 2.19.1" or "estimated for TensorFlow".
  std::string source;
  /// The result, and how far the elements were compared, as plain sentences.
  std::string summary;
};

/// How changes get into the user's own files. Both fail, with the reason, if one cannot.
struct CodeWriting {
  std::function<void(const Document& before, const Document& after)> requireWritable;
  /// Gives what the program builds once the change is written.
  std::function<Document(const Document& before, const Document& after)> rebuild;
};

struct TuneRequest {
  /// Changes of this class and the milder ones are tried.
  Fidelity allowed = Fidelity::Exact;
  /// The Python in which to measure. If empty, the model of TensorFlow's costs decides.
  std::string interpreter;
  /// Without it, the model also decides for a document with code that Millrace has not found harmless.
  bool isTrusted = false;
  std::string howToTrust = "pass --trust if Python may run it";
  /// Applies every allowed change that keeps what its class promises, without asking whether it helps.
  bool keepsAll = false;
  /// As for advice.
  std::int64_t ramBudget = 0;
  /// No change is started after this long.
  double seconds = 60;
  /// If set, only what can be written is kept, and the rest is listed as advice.
  std::optional<CodeWriting> code;
  std::stop_token stop;
  /// Called on the tuning thread with what it starts on, and the trials so far.
  std::function<void(const std::string& activity, const std::vector<Trial>& trials)> onProgress;
};

/// Tries the advice item by item, and keeps what helps. Fails if the pipeline or TensorFlow does, or with Cancelled.
TuneReport tune(const Document& document, const std::filesystem::path& baseDirectory, const TuneRequest& request);

} // namespace millrace
