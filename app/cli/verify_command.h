#pragma once

namespace CLI {
class App;
}

namespace millrace {

struct PythonSettings;

/// --python, --timeout and --trust.
void addPythonOptions(CLI::App& command, PythonSettings& python);
void addTrustOption(CLI::App& command, bool& isTrusted);
void declareVerifyCommand(CLI::App& app);

} // namespace millrace
