#pragma once

#include <QLabel>
#include <string_view>

namespace millrace {

inline QString toQString(std::string_view text) { return QString::fromUtf8(text.data(), std::ssize(text)); }

/// A label that never reads its text as markup. `role` picks a style: "muted", "hint", "heading" or "error".
QLabel* plainLabel(const QString& text = {}, const char* role = "");
/// The same, wrapping at the width that it is given.
QLabel* wrappedLabel(const QString& text = {}, const char* role = "");
/// Tooltips guess whether they hold markup, so users' text must be escaped for them.
QString plainToolTip(const QString& text);
/// "num_parallel_calls" as "Parallel calls".
QString titleOfIdentifier(std::string_view identifier);
/// "1 stage", "1,024 stages".
QString counted(qint64 count, const QString& noun);
/// Draws one line in the painter's font, shortened to fit.
void drawElided(QPainter& painter, const QRectF& box, const QString& text, const QColor& color,
                Qt::Alignment alignment = Qt::AlignLeft);

/// One line of plain text that gives way instead of widening its parent.
class ElidedLabel : public QLabel {
public:
  explicit ElidedLabel(const char* role = "");
  void setFullText(const QString& text);

protected:
  void paintEvent(QPaintEvent* event) override;
};

} // namespace millrace
