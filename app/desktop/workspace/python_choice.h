#pragma once

#include "engine/tensorflow/python_process.h"

namespace millrace {

/// The interpreter that all windows use: the one last chosen in a window, else MILLRACE_PYTHON. With neither,
/// `interpreter` is empty. Call it on the GUI thread, and give the copy a stop token.
PythonSettings pythonSettings();
/// An empty `interpreter` forgets the choice.
void choosePython(const std::string& interpreter);
void choosePythonPatience(double seconds);

} // namespace millrace
