#pragma once

#include "app/desktop/main_window.h"
#include "widgets/canvas/canvas_view.h"
#include "widgets/report/verdict_banner.h"
#include <QMessageBox>
#include <QTemporaryDir>
#include <QTest>

namespace millrace {

/// Generous, so that only a hang fails a test on a busy machine.
constexpr int patienceMs = 120000;

/// Works the real main window with mouse and key events. It aborts the test when the window does not respond.
class WindowDriver {
public:
  /// Opens the file, or the default example, and waits until it has been checked.
  explicit WindowDriver(const QString& path = {});
  /// Clears the settings, so that the next test starts as a new user.
  ~WindowDriver();

  MainWindow& window() { return window_; }
  const Workspace& workspace() const { return window_.workspace(); }
  const Document& document() const { return workspace().document.document(); }
  /// The stages that feed the training job, such as "files read batch".
  QString chain() const;
  QString argument(const std::string& stageId, const std::string& name) const;
  /// Skips widgets that are hidden, such as fields about to be deleted.
  template <class Widget> Widget& find(const QString& name = {}) const {
    Widget* found = nullptr;
    waitUntil(
        [&] {
          for (Widget* widget : window_.findChildren<Widget*>(name)) {
            found = widget->isVisible() ? widget : found;
          }
          return found != nullptr;
        },
        "the widget " + name);
    return *found;
  }
  CanvasView& canvas() const { return find<CanvasView>(); }
  const BannerMessage& banner() const { return find<VerdictBanner>().message(); }

  /// Points on the canvas, in its own coordinates.
  const CanvasNode& node(const QString& id) const;
  QPoint centerOf(const QString& id) const;
  QPoint outputOf(const QString& id) const;
  QPoint inputOf(const QString& id, int slot = 0) const;
  void clickStage(const QString& id) const;
  void drag(const QPoint& from, const QPoint& to, Qt::KeyboardModifiers modifiers = {}) const;

  /// Sends keys to whatever has the focus.
  void press(Qt::Key key, Qt::KeyboardModifiers modifiers = {});
  void click(const QString& button) const;
  /// A tab, or a page of a panel.
  void clickTab(const QString& title) const;
  /// Picks the command from its menu, with the mouse.
  void clickCommand(const QString& name);
  /// Drags files from another program onto the widget.
  void drop(const QStringList& paths, const QWidget& target);
  /// Replaces a field's text, without confirming it.
  void typeInto(const QString& field, const QString& text) const;
  void choose(const QString& field, const QString& label) const;
  void addFromPalette(const QString& search);
  /// Presses F5 and waits for the run to end.
  const Profile& profile();
  void waitUntilChecked() const;
  void waitUntilAudited() const;

  /// These answer the next dialog of their kind when it appears, so call them before the action that opens it.
  void willPick(const QString& path);
  void willAnswer(QMessageBox::StandardButton button);
  /// Calls `answer` with the modal dialog, or null, until it gives true.
  void whenDialogShows(std::function<bool(QWidget*)> answer);
  /// Waits for a message, closes it and gives its text.
  QString dismissMessage();

  static void waitUntil(const std::function<bool()>& condition, const QString& what);

private:
  void activate();

  MainWindow window_;
};

/// A temporary folder for a test's files.
class ScratchFolder : public QTemporaryDir {
public:
  /// Gives the file's path.
  QString write(const QString& name, const QByteArray& content) const;
  QByteArray read(const QString& name) const;
};

} // namespace millrace
