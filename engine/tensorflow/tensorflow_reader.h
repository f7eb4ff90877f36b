#pragma once

#include "engine/core/element.h"
#include "engine/import/import.h"
#include "engine/tensorflow/python_process.h"

namespace millrace {

/// An element as plain tensors, in the order of `flattenInto`.
struct FlatOutcome {
  bool isEnd = false;
  /// Empty unless the element failed.
  std::string error;
  std::vector<Tensor> tensors;
};

/// Reads exported pipelines in the user's TensorFlow, one after another in one interpreter. It is the only way by which
/// their code gets there. Caches and temporary files go to its folder, and no service is contacted.
class TensorFlowReader {
public:
  /// For exports of `document`, and of what Millrace makes of it. Fails if its code needs a trust that it lacks.
  TensorFlowReader(const PythonSettings& settings, const Document& document);

  const std::string& version() const { return version_; }
  /// Where a pipeline.py must be exported for.
  const std::filesystem::path& folder() const { return process_.folder(); }

  struct Opening {
    /// Empty if the pipeline was built.
    std::string error;
    /// In the form of `specJson`'s "element".
    std::string elementJson;
    /// Set if the error is that an import failed.
    std::string missingModule;
  };
  Opening open(const std::string& python);
  /// Of the pipeline opened last. A call of `measure` closes it.
  FlatOutcome next();
  /// Opens the pipeline and then the script, which runs until it has made its dataset. Whatever has no seed gets the
  /// same one in both. The result is about the script.
  Opening openWithScript(const std::string& python, const Script& script, const OutputPlace& output,
                         const std::filesystem::path& baseDirectory);
  FlatOutcome nextOfScript();

  struct Measurement {
    double elementsPerSecond() const { return seconds > 0 ? static_cast<double>(elements) / seconds : 0; }

    std::int64_t elements = 0;
    double seconds = 0;
    /// Of all TensorFlow's threads.
    double cpuSeconds = 0;
    /// Of the two halves of the time.
    double leastRate = 0;
    double mostRate = 0;
    /// Other programs left it too little of the cores.
    bool wasBusy = false;
    /// Empty unless the pipeline failed.
    std::string error;
  };
  /// The untraced rate over about `seconds`, after a warm-up, with no Python between one element and the next.
  Measurement measure(const std::string& python, double seconds);

  /// `order` is JSON for export_profiler.py. Each capture is to be received, until one says that the run has ended.
  void startProfile(const std::string& python, const std::string& order);
  std::string receiveCapture(double workSeconds) { return process_.receiveFrame(workSeconds); }

private:
  /// Gives the file's path.
  std::string store(const std::string& python);
  Opening receiveOpening();
  FlatOutcome receiveElement();

  PythonProcess process_;
  std::string version_;
  int opened_ = 0;
};

} // namespace millrace
