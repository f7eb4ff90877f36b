#pragma once

namespace CLI {
class App;
}

namespace millrace {

/// `advise` and `tune`.
void declareTuningCommands(CLI::App& app);

} // namespace millrace
