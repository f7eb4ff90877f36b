#include "tests/desktop/suites.h"
#include "widgets/common/theme.h"
#include <QApplication>
#include <QStandardPaths>
#include <QTest>

/// The first argument names the suite; Qt Test reads the rest.
int main(int argc, char** argv) {
  using namespace millrace;
  QApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
  const QApplication application(argc, argv);
  QStandardPaths::setTestModeEnabled(true);
  applyTheme();
  const QStringList arguments = QApplication::arguments().mid(1);
  for (const auto make :
       {makeCanvasTest, makeDataTest, makeDocumentEditsTest, makeFilesTest, makeInspectorTest, makeProfileTest}) {
    const std::unique_ptr<QObject> suite = make();
    if (suite->metaObject()->className() == "millrace::" + arguments.value(0)) {
      return QTest::qExec(suite.get(), arguments);
    }
  }
  qCritical("Name a suite, such as CanvasTest.");
  return 2;
}
