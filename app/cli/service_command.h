#pragma once

namespace CLI {
class App;
}

namespace millrace {

void declareServiceCommand(CLI::App& app);

} // namespace millrace
