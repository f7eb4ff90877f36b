#include "app/desktop/main_window.h"
#include "widgets/common/theme.h"
#include <QApplication>
#include <QCommandLineParser>
#include <clocale>

int main(int argc, char** argv) {
  const QApplication application(argc, argv);
  // Qt adopts the user's locale, but documents and scripts always write a decimal point.
  std::setlocale(LC_NUMERIC, "C"); // NOLINT(concurrency-mt-unsafe): no other thread runs yet.
  QApplication::setApplicationName("Millrace");
  QApplication::setApplicationVersion(MILLRACE_VERSION);

  QCommandLineParser parser;
  parser.setApplicationDescription("Design, profile and export tf.data pipelines.");
  parser.addHelpOption();
  parser.addVersionOption();
  parser.addPositionalArgument("FILE", "A .millrace document or a .py script. Without one, an example opens.",
                               "[FILE]");
  parser.process(application);
  if (parser.positionalArguments().size() > 1) {
    parser.showHelp(2);
  }

  millrace::applyTheme();
  millrace::MainWindow window;
  window.show();
  window.openAtStart(parser.positionalArguments().value(0));
  return QApplication::exec();
}
