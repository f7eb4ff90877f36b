#include "tests/desktop/window_driver.h"

#include "app/desktop/files/examples.h"
#include <QAbstractItemView>
#include <QApplication>
#include <QComboBox>
#include <QDockWidget>
#include <QFileDialog>
#include <QLineEdit>
#include <QMenu>
#include <QMenuBar>
#include <QMimeData>
#include <QPushButton>
#include <QSettings>
#include <QTabBar>
#include <QWindow>

namespace millrace {

WindowDriver::WindowDriver(const QString& path) {
  window_.resize(1366, 768);
  window_.show();
  activate();
  window_.openAtStart({path.isEmpty() ? defaultExamplePath() : path});
  waitUntil([this] { return !document().stages().empty() || QApplication::activeModalWidget() != nullptr; },
            "the file to open");
  waitUntilChecked();
}

WindowDriver::~WindowDriver() { QSettings().clear(); }

void WindowDriver::waitUntil(const std::function<bool()>& condition, const QString& what) {
  if (!QTest::qWaitFor(condition, patienceMs)) {
    qFatal("Gave up waiting for %s.", qPrintable(what));
  }
}

void WindowDriver::activate() {
  window_.activateWindow();
  waitUntil([this] { return QApplication::activeWindow() == &window_; }, "the window to become active");
}

void WindowDriver::waitUntilChecked() const {
  waitUntil([this] { return workspace().checks.isCurrent(); }, "the check");
}

void WindowDriver::waitUntilAudited() const {
  waitUntilChecked();
  waitUntil([this] { return workspace().audits.report().has_value(); }, "the audit");
}

QString WindowDriver::chain() const {
  QStringList names;
  if (!document().output().empty()) {
    for (const proto::Stage* stage : stagesInOrder(document(), document().output())) {
      names << toQString(stage->name());
    }
  }
  return names.join(' ');
}

QString WindowDriver::argument(const std::string& stageId, const std::string& name) const {
  const proto::Stage* stage = findDocumentStage(document(), stageId);
  const proto::Argument* found = stage != nullptr ? findArgument(*stage, name) : nullptr;
  return found != nullptr ? toQString(found->source()) : QString();
}

const CanvasNode& WindowDriver::node(const QString& id) const {
  waitUntil([&] { return canvas().graph().findNode(id) != nullptr; }, "the stage " + id);
  return *canvas().graph().findNode(id);
}

QPoint WindowDriver::centerOf(const QString& id) const {
  return canvas().toWidget(nodeRect(node(id)).center()).toPoint();
}
QPoint WindowDriver::outputOf(const QString& id) const { return canvas().toWidget(outputPort(node(id))).toPoint(); }
QPoint WindowDriver::inputOf(const QString& id, int slot) const {
  return canvas().toWidget(inputPort(node(id), slot)).toPoint();
}
void WindowDriver::clickStage(const QString& id) const { drag(centerOf(id), centerOf(id)); }

void WindowDriver::drag(const QPoint& from, const QPoint& to, Qt::KeyboardModifiers modifiers) const {
  CanvasView& view = canvas();
  QTest::mousePress(&view, Qt::LeftButton, modifiers, from);
  QTest::mouseMove(&view, (from + to) / 2);
  QTest::mouseMove(&view, to);
  QTest::mouseRelease(&view, Qt::LeftButton, modifiers, to);
}

void WindowDriver::press(Qt::Key key, Qt::KeyboardModifiers modifiers) {
  activate();
  QTest::keyClick(window_.windowHandle(), key, modifiers);
}

void WindowDriver::click(const QString& button) const {
  QTest::mouseClick(&find<QAbstractButton>(button), Qt::LeftButton);
}

void WindowDriver::clickCommand(const QString& name) {
  auto* command = window_.findChild<QAction*>(name);
  QMenuBar* bar = window_.menuBar();
  for (QAction* title : bar->actions()) {
    if (auto* menu = title->menu<QMenu*>(); menu->actions().contains(command)) {
      QTest::mouseClick(bar, Qt::LeftButton, {}, bar->actionGeometry(title).center());
      QTest::mouseClick(menu, Qt::LeftButton, {}, menu->actionGeometry(command).center());
    }
  }
  window_.activateWindow();
  // Work that fails in the background may show its message first.
  waitUntil([this] { return QApplication::activeWindow() == &window_ || QApplication::activeModalWidget() != nullptr; },
            "the menu to close");
}

void WindowDriver::drop(const QStringList& paths, const QWidget& target) {
  QList<QUrl> urls;
  for (const QString& path : paths) {
    urls << QUrl::fromLocalFile(path);
  }
  QMimeData data;
  data.setUrls(urls);
  const QPoint at = target.mapTo(&window_, target.rect().center());
  QDragEnterEvent enter(at, Qt::CopyAction, &data, Qt::LeftButton, {});
  QDragMoveEvent move(at, Qt::CopyAction, &data, Qt::LeftButton, {});
  QDropEvent release(at, Qt::CopyAction, &data, Qt::LeftButton, {});
  for (QEvent* event : std::initializer_list<QEvent*>{&enter, &move, &release}) {
    QApplication::sendEvent(window_.windowHandle(), event);
  }
}

void WindowDriver::clickTab(const QString& title) const {
  if (QObject* page = window_.findChild<QObject*>("page " + title)) {
    QObject* holder = page;
    while (qobject_cast<QDockWidget*>(holder) == nullptr) {
      holder = holder->parent();
    }
    clickTab(holder->property("windowTitle").toString().section(" (", 0, 0));
    if (auto* menu = qobject_cast<QMenu*>(page->parent())) {
      menu->popup(find<QPushButton>(menu->parent()->objectName()).mapToGlobal(QPoint()));
      QTest::mouseClick(menu, Qt::LeftButton, {}, menu->actionGeometry(qobject_cast<QAction*>(page)).center());
    } else {
      click("page " + title);
    }
    return;
  }
  for (QTabBar* bar : window_.findChildren<QTabBar*>()) {
    for (int tab = 0; tab < bar->count(); ++tab) {
      if (bar->isVisible() && bar->tabText(tab).section(" (", 0, 0) == title) {
        QTest::mouseClick(bar, Qt::LeftButton, {}, bar->tabRect(tab).center());
      }
    }
  }
}

void WindowDriver::typeInto(const QString& field, const QString& text) const {
  auto& widget = find<QWidget>(field);
  widget.setFocus();
  QTest::keyClick(&widget, Qt::Key_A, Qt::ControlModifier);
  if (text.isEmpty()) {
    QTest::keyClick(&widget, Qt::Key_Backspace);
  }
  QTest::keyClicks(&widget, text);
}

void WindowDriver::choose(const QString& field, const QString& label) const {
  auto& box = find<QComboBox>(field);
  QTest::keyClick(&box, Qt::Key_F4);
  QTest::keyClick(box.view(), Qt::Key_Home);
  for (int row = box.findText(label, Qt::MatchStartsWith); row > 0; --row) {
    QTest::keyClick(box.view(), Qt::Key_Down);
  }
  QTest::keyClick(box.view(), Qt::Key_Return);
}

void WindowDriver::addFromPalette(const QString& search) {
  press(Qt::Key_K, Qt::ControlModifier);
  QTest::keyClicks(window_.focusWidget(), search);
  press(Qt::Key_Return);
}

const Profile& WindowDriver::profile() {
  press(Qt::Key_F5);
  waitUntil([this] { return workspace().profiles.profile() != nullptr && !workspace().profiles.isRunning(); },
            "the run to end");
  waitUntilChecked();
  return *workspace().profiles.profile();
}

void WindowDriver::whenDialogShows(std::function<bool(QWidget*)> answer) {
  auto* timer = new QTimer(&window_);
  QObject::connect(timer, &QTimer::timeout, timer, [timer, answer = std::move(answer)] {
    if (answer(QApplication::activeModalWidget())) {
      timer->stop();
    }
  });
  timer->start(10);
}

void WindowDriver::willPick(const QString& path) {
  whenDialogShows([path](QWidget* widget) {
    auto* dialog = qobject_cast<QFileDialog*>(widget);
    if (dialog != nullptr) {
      auto* name = dialog->findChild<QLineEdit*>("fileNameEdit");
      name->setText(path);
      QTest::keyClick(name, Qt::Key_Return);
    }
    return dialog != nullptr;
  });
}

void WindowDriver::willAnswer(QMessageBox::StandardButton button) {
  whenDialogShows([button](QWidget* widget) {
    const auto* box = qobject_cast<QMessageBox*>(widget);
    if (box != nullptr) {
      QTest::mouseClick(box->button(button), Qt::LeftButton);
    }
    return box != nullptr;
  });
}

QString WindowDriver::dismissMessage() {
  auto& box = find<QMessageBox>();
  const QString text = box.text() + '\n' + box.informativeText();
  QTest::keyClick(&box, Qt::Key_Escape);
  activate();
  return text;
}

QString ScratchFolder::write(const QString& name, const QByteArray& content) const {
  QFile file(filePath(name));
  if (!file.open(QIODevice::WriteOnly) || file.write(content) != content.size()) {
    qFatal("Cannot write %s.", qPrintable(file.fileName()));
  }
  return file.fileName();
}

QByteArray ScratchFolder::read(const QString& name) const {
  QFile file(filePath(name));
  return file.open(QIODevice::ReadOnly) ? file.readAll() : QByteArray();
}

} // namespace millrace
