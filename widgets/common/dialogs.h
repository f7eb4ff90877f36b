#pragma once

#include "engine/formats/spared_files.h"
#include <QMessageBox>
#include <filesystem>

namespace millrace {

/// These show their texts as plain text, whatever they hold.
QMessageBox& showMessageBox(QWidget* parent, const QString& headline, const QString& detail);
/// Waits for the answer. The first choice is the default, and closing the box chooses Cancel.
QMessageBox::StandardButton askUser(QWidget* parent, const QString& question, const QString& detail,
                                    std::initializer_list<QMessageBox::StandardButton> choices);

/// False if there is a reason to spare the file and the user, told of it, does not want it replaced.
bool mayReplace(QWidget* parent, const std::filesystem::path& path, OutputKind kind);

inline std::filesystem::path toPath(const QString& path) { return path.toStdString(); }

} // namespace millrace
