#pragma once

namespace CLI {
class App;
}

namespace millrace {

void declareWorkersCommand(CLI::App& app);

} // namespace millrace
