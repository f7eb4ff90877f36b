#pragma once

#include <QDialog>

namespace millrace {

/// Opens the dialog in which the interpreter is chosen and tried. It is deleted when it closes.
QDialog& showPythonDialog(QWidget* parent);

} // namespace millrace
