#pragma once

#include "widgets/elements/element_sample.h"
#include <QWidget>

namespace millrace {

/// A glance at a stage's first few elements.
class PreviewStrip : public QWidget {
public:
  explicit PreviewStrip(QString title = "Output", int height = 112);
  const ElementPreview& preview() const { return preview_; }
  void setPreview(const ElementPreview& preview);

protected:
  void paintEvent(QPaintEvent* event) override;

private:
  void paintPictures(QPainter& painter, const QRectF& area) const;
  void paintLines(QPainter& painter, const QRectF& area) const;

  QString title_;
  ElementPreview preview_;
};

} // namespace millrace
