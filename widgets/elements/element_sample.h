#pragma once

#include "widgets/elements/value_summary.h"
#include "widgets/elements/waveform.h"
#include <QImage>
#include <QStringList>

namespace millrace {

/// One element, or one row of a batch, ready to show.
struct ElementSample {
  bool hasPicture() const { return !images.isEmpty() || !waveform.empty(); }

  /// "3", or "0 · row 3" within a batch.
  QString index;
  /// One text per leaf.
  QStringList values;
  /// Thumbnails of the first leaves that are pictures, such as an image and its mask.
  QList<QImage> images;
  Waveform waveform;
  /// The leaves that are not drawn, in short.
  QString caption;
  /// The file's name and the record, and the same with the whole path. Empty if it came from no file.
  QString origin;
  QString fullOrigin;
  /// Why the element failed, in which case it has no values.
  QString error;
};

/// One page of a stage's elements.
struct ElementPreview {
  bool hasImages() const {
    return std::any_of(samples.begin(), samples.end(), std::mem_fn(&ElementSample::hasPicture));
  }

  QString stageName;
  QString spec;
  QStringList leafNames;
  std::vector<ElementSample> samples;
  /// One for each leaf, once the page is complete.
  std::vector<ValueSummary> summaries;
  /// Such as "Elements 32 to 63".
  QString extent;
  /// Why there are no samples, or no more of them.
  QString note;
  bool isFailure = false;
  bool canStep = false;
  bool canRestart = false;
};

/// Draws the sample's pictures side by side, or else its waveform, as large as fits.
void paintSample(QPainter& painter, const QRectF& box, const ElementSample& sample);

} // namespace millrace
