#pragma once

#include "engine/formats/record_writer.h"
#include "engine/io/atomic_file.h"
#include "engine/pipeline/element_json.h"
#include "engine/pipeline/run.h"
#include "tests/suites.h"
#include <QTemporaryDir>
#include <QTest>

namespace millrace {

/// The elements of a run as JSON, with "error: ..." in the place of each that failed.
using Outcomes = std::vector<std::string>;
Outcomes drain(Run& run, std::size_t most = std::numeric_limits<std::size_t>::max());

/// A folder of its own for relative paths, and the warnings given so far.
class Workspace {
public:
  /// `body` follows an import of TensorFlow and the alias D for tf.data.Dataset, so it starts at line 3.
  static Script script(const std::string& body) {
    return {"import tensorflow as tf\nD = tf.data.Dataset\n" + body, "test.py"};
  }
  Plan plan(const std::string& body) { return planScript(script(body), environment); }
  Outcomes run(const Plan& plan);
  Outcomes run(const std::string& body) { return run(plan(body)); }

  std::filesystem::path path(const std::string& name = "") const {
    return std::filesystem::path(folder_.path().toStdString()) / name;
  }
  void write(const std::string& name, std::string_view content) const;
  void writeRecords(const std::string& name, const std::vector<std::string>& records,
                    const RecordOptions& options = {}) const;

private:
  QTemporaryDir folder_;

public:
  std::string warnings;
  Environment environment{path(), [this](const Diagnostic& warning) { warnings += warning.describe() + "\n"; }};
};

/// The description of the error that `action` throws; empty if it throws none.
std::string failureOf(const std::function<void()>& action);

inline std::string complaintUnlessContains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos ? "" : fmt::format("{}\nlacks: {}", text, part);
}

} // namespace millrace

#define VERIFY_CONTAINS(text, part)                                                                                    \
  do {                                                                                                                 \
    const std::string complaint = millrace::complaintUnlessContains((text), (part));                                   \
    QVERIFY2(complaint.empty(), complaint.c_str());                                                                    \
  } while (false)
