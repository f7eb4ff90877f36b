#pragma once

#include "engine/capture/program_run.h"
#include "engine/tensorflow/unvetted_code.h"

class QWidget;

namespace millrace {

/// True if there is no such code, or the user has agreed to this very content before.
bool isTrusted(const UnvettedCode& code);
void rememberTrust(const UnvettedCode& code);
/// A stored command needs the same consent as code.
UnvettedCode commandAsCode(const Program& program);
/// Asks unless it is trusted already, showing the code, and remembers a yes. `ifRefused` says what a no leads to.
bool askForTrust(QWidget* parent, const UnvettedCode& code, const char* ifRefused);

} // namespace millrace
