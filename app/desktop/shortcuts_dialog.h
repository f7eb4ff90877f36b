#pragma once

class QMenuBar;

namespace millrace {

/// Lists the keys of every command in the menus, then the mouse gestures.
void showShortcuts(QMenuBar& menus);

} // namespace millrace
