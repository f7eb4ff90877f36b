#pragma once

namespace CLI {
class App;
}

namespace millrace {

void declareCheckCommand(CLI::App& app);

} // namespace millrace
