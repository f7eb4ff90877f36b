#include "widgets/inspector/python_highlighter.h"

#include "widgets/common/theme.h"
#include <QRegularExpression>
#include <array>

namespace millrace {

void PythonHighlighter::highlightBlock(const QString& text) {
  static const QRegularExpression token(
      R"re(("""|''')|(#.*)|("(?:\\.|[^"\\])*+"?|'(?:\\.|[^'\\])*+'?))re"
      R"re(|\b(and|as|assert|break|class|continue|def|elif|else|except|for|from|if|import|in|is|lambda|not|or)\b)re"
      R"re(|\b(pass|raise|return|try|while|with|yield)\b|\b(True|False|None|\d[\w.]*)\b|\b(\w+)(?=\())re");
  const std::array colors = {theme().muted,  theme().good,    theme().violet,
                             theme().violet, theme().warning, theme().accent};
  setCurrentBlockState(0);
  qsizetype position = previousBlockState() > 0 ? markLongString(text, 0, 0, QChar(previousBlockState())) : 0;
  for (auto match = token.match(text, position); match.hasMatch(); match = token.match(text, position)) {
    position = match.capturedEnd();
    if (match.lastCapturedIndex() == 1) {
      position = markLongString(text, match.capturedStart(), position, text[match.capturedStart()]);
    } else {
      mark(match.capturedStart(), position, colors.at(match.lastCapturedIndex() - 2));
    }
  }
}

qsizetype PythonHighlighter::markLongString(const QString& text, qsizetype start, qsizetype searchFrom, QChar quote) {
  const qsizetype closing = text.indexOf(QString(3, quote), searchFrom);
  const qsizetype end = closing < 0 ? text.size() : closing + 3;
  setCurrentBlockState(closing < 0 ? quote.unicode() : 0);
  mark(start, end, theme().good);
  return end;
}

} // namespace millrace
