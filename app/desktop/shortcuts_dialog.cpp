#include "app/desktop/shortcuts_dialog.h"

#include "widgets/common/plain_table.h"
#include "widgets/common/theme.h"
#include <QDialog>
#include <QMenuBar>
#include <QVBoxLayout>

namespace millrace {

void showShortcuts(QMenuBar& menus) {
  QTableWidget* table = plainTable("shortcuts", {"Where", "To", "Press or do"});
  const auto add = [table](const QString& place, const QString& purpose, const QString& keys) {
    const int row = table->rowCount();
    table->insertRow(row);
    setCell(*table, row, 0, place).setForeground(theme().muted);
    setCell(*table, row, 1, purpose);
    setCell(*table, row, 2, keys).setForeground(theme().accent);
  };
  const std::function<void(const QString&, const QMenu&)> addMenu = [&](const QString& place, const QMenu& menu) {
    for (const QAction* action : menu.actions()) {
      if (const auto* inner = action->menu<QMenu*>()) {
        addMenu(place, *inner);
      } else if (!action->shortcuts().isEmpty()) {
        add(place, action->text().remove('&').remove("…").section(" “", 0, 0),
            QKeySequence::listToString(action->shortcuts(), QKeySequence::NativeText).replace("; ", " or "));
      }
    }
  };
  for (const QAction* title : menus.actions()) {
    addMenu(title->text().remove('&'), *title->menu<QMenu*>());
  }
  add("Canvas", "Read data", "Drop files or a folder");
  add("Canvas", "Add a stage", "Drag it from the palette");
  add("Canvas", "Insert a stage", "Drop it on a wire");
  add("Canvas", "Wire two stages", "Drag from an output to a stage");
  add("Canvas", "Move or remove a wire", "Drag it off its input");
  add("Canvas", "Select", "Click, Shift+click, drag a box, or the arrow keys");
  add("Canvas", "Pan", "Drag with the middle or right button, or with Alt");
  add("Canvas", "Zoom", "Turn the wheel");
  add("Chart", "Choose a time range", "Drag");
  add("Chart", "Zoom", "Turn the wheel, or +, − and 0");
  add("Chart", "Pan", "Shift+drag, or the arrow keys");
  add("Chart", "Save as PNG or PDF", "Right click, or Ctrl+G and Ctrl+P");
  add("Code", "Indent, unindent", "Tab, Shift+Tab");
  add("Code", "Leave the editor", "Escape");
  table->setColumnWidth(0, 90);
  table->setColumnWidth(1, 260);
  auto* dialog = new QDialog(menus.window());
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->setWindowTitle("Keys and gestures");
  (new QVBoxLayout(dialog))->addWidget(table);
  dialog->resize(740, 620);
  dialog->show();
}

} // namespace millrace
