#pragma once

#include <QTableWidget>

namespace millrace {

/// A read-only table of whole rows, in the window's style. Cells coloured from the theme follow it.
QTableWidget* plainTable(const QString& name, const QStringList& columns = {});
/// Makes the cell if need be. Its tooltip holds the whole text.
QTableWidgetItem& setCell(QTableWidget& table, int row, int column, const QString& text);

} // namespace millrace
