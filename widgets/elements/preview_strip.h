#pragma once

#include "widgets/elements/element_sample.h"
#include <QWidget>

namespace millrace {

/// A glance at a stage's first few elements, for the inspector.
class PreviewStrip : public QWidget {
public:
  PreviewStrip();
  void setPreview(const ElementPreview& preview);

protected:
  void paintEvent(QPaintEvent* event) override;

private:
  void paintPictures(QPainter& painter, const QRectF& area) const;
  void paintLines(QPainter& painter, const QRectF& area) const;

  ElementPreview preview_;
};

} // namespace millrace
