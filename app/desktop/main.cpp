#include "app/desktop/main_window.h"
#include "engine/core/process_limits.h"
#include "widgets/common/theme.h"
#include <QApplication>
#include <QCommandLineParser>
#include <QDir>
#include <QFontDatabase>
#include <clocale>

int main(int argc, char** argv) {
  millrace::fitAllocatorToLimits();
  QApplication::setOrganizationName("Millrace");
  QApplication::setApplicationName("Millrace");
  QApplication::setApplicationVersion(MILLRACE_VERSION);

  QCommandLineParser parser;
  parser.setApplicationDescription("Design, profile and export tf.data pipelines.");
  parser.addHelpOption();
  parser.addVersionOption();
  parser.addPositionalArgument(
      "FILE",
      "A .millrace document, a .py script, a .millprof profile, or data files or a folder to build a reader for. "
      "Without one, an example opens.",
      "[FILE...]");
  if (parser.parse(QStringList(argv, argv + argc)) && (parser.isSet("help") || parser.isSet("version"))) {
    // These need no display.
    parser.process(QCoreApplication(argc, argv));
  }

  const QApplication application(argc, argv);
  // Qt adopts the user's locale, but documents and scripts always write a decimal point.
  std::setlocale(LC_NUMERIC, "C"); // NOLINT(concurrency-mt-unsafe): no other thread runs yet.
  QApplication::setDesktopFileName("millrace");
  parser.process(application);

  // The bundle brings its fonts along.
  for (const QFileInfo& font :
       QDir(QApplication::applicationDirPath() + "/../share/millrace/fonts").entryInfoList(QDir::Files)) {
    QFontDatabase::addApplicationFont(font.filePath());
  }
  millrace::applyTheme();
  millrace::MainWindow::openNew().openAtStart(parser.positionalArguments());
  return QApplication::exec();
}
