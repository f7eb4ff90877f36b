#pragma once

namespace CLI {
class App;
}

namespace millrace {

/// `records inspect` and `records convert`.
void declareRecordsCommands(CLI::App& app);

} // namespace millrace
