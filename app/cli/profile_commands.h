#pragma once

namespace CLI {
class App;
}

namespace millrace {

/// `profile`, `report` and `sweep`.
void declareProfileCommands(CLI::App& app);

} // namespace millrace
