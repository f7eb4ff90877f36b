#pragma once

namespace CLI {
class App;
}

namespace millrace {

void declareCaptureCommand(CLI::App& app);

} // namespace millrace
