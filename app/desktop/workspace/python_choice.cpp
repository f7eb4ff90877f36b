#include "app/desktop/workspace/python_choice.h"

#include <QSettings>

namespace millrace {

PythonSettings pythonSettings() {
  PythonSettings python{.howToChoose = "choose the Python that has TensorFlow 2 under Run > TensorFlow interpreter",
                        .howToWait = "raise the timeout under Run > TensorFlow interpreter",
                        .howToTrust = "start again and agree if Python may run it"};
  const QSettings stored;
  if (const QString chosen = stored.value("python/interpreter").toString(); !chosen.isEmpty()) {
    python.interpreter = chosen.toStdString();
  }
  python.patienceSeconds = stored.value("python/patience", python.patienceSeconds).toDouble();
  return python;
}

void choosePython(const std::string& interpreter) {
  QSettings().setValue("python/interpreter", QString::fromStdString(interpreter));
}

void choosePythonPatience(double seconds) { QSettings().setValue("python/patience", seconds); }

} // namespace millrace
