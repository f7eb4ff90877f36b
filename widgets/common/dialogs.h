#pragma once

#include <QMessageBox>
#include <filesystem>

namespace millrace {

/// These show their texts as plain text, whatever they hold.
void showMessageBox(QWidget* parent, const QString& headline, const QString& detail);
/// Waits for the answer. The first choice is the default, and closing the box chooses Cancel.
QMessageBox::StandardButton askUser(QWidget* parent, const QString& question, const QString& detail,
                                    std::initializer_list<QMessageBox::StandardButton> choices);

inline std::filesystem::path toPath(const QString& path) { return path.toStdString(); }

} // namespace millrace
