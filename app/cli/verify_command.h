#pragma once

namespace CLI {
class App;
}

namespace millrace {

struct PythonSettings;

/// --python and --timeout.
void addPythonOptions(CLI::App& command, PythonSettings& python);
void declareVerifyCommand(CLI::App& app);

} // namespace millrace
