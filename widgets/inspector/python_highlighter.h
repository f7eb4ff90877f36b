#pragma once

#include <QSyntaxHighlighter>

namespace millrace {

class PythonHighlighter : public QSyntaxHighlighter {
public:
  using QSyntaxHighlighter::QSyntaxHighlighter;

protected:
  void highlightBlock(const QString& text) override;

private:
  /// Colours up to the closing quotes and gives the position after them. An open string goes on in the next block.
  qsizetype markLongString(const QString& text, qsizetype start, qsizetype searchFrom, QChar quote);
  void mark(qsizetype start, qsizetype end, const QColor& color) {
    setFormat(static_cast<int>(start), static_cast<int>(end - start), color);
  }
};

} // namespace millrace
