#include "tests/suites.h"
#include "widgets/common/theme.h"
#include <QApplication>
#include <QStandardPaths>
#include <QTest>

int main(int argc, char** argv) {
  using namespace millrace;
  QApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
  const QApplication application(argc, argv);
  QStandardPaths::setTestModeEnabled(true);
  applyTheme();
  return runNamedSuite(argc, argv);
}
