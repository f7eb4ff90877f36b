#include "tests/suites.h"
#include "widgets/common/theme.h"
#include <QApplication>
#include <QTemporaryDir>
#include <QTest>

int main(int argc, char** argv) {
  using namespace millrace;
  QApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
  // Settings and recovery files stay apart from the user's, and from those of suites that run at the same time.
  const QTemporaryDir home;
  qputenv("XDG_CONFIG_HOME", home.filePath("config").toUtf8());
  qputenv("XDG_DATA_HOME", home.filePath("data").toUtf8());
  const QApplication application(argc, argv);
  QApplication::setOrganizationName("Millrace");
  QApplication::setApplicationName("Millrace");
  applyTheme();
  return runNamedSuite(argc, argv);
}
