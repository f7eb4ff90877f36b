#pragma once

#include "engine/core/element.h"
#include <QImage>
#include <QStringList>

namespace millrace {

/// One element, or one row of a batch, ready to show.
struct ElementSample {
  /// "3", or "0 · row 3" within a batch.
  QString index;
  /// One text per leaf.
  QStringList values;
  /// A thumbnail of the first leaf that is a picture; null if none is.
  QImage image;
  /// The other leaves, in short.
  QString caption;
  /// The file's name and the record, and the same with the whole path. Empty if it came from no file.
  QString origin;
  QString fullOrigin;
};

/// The first elements of one stage.
struct ElementPreview {
  bool hasImages() const {
    return std::any_of(samples.begin(), samples.end(),
                       [](const ElementSample& sample) { return !sample.image.isNull(); });
  }

  QString stageName;
  QString spec;
  QStringList leafNames;
  std::vector<ElementSample> samples;
  /// Why there are no samples, or no more of them.
  QString note;
  bool isFailure = false;
};

/// Adds the element, or its rows if it is a batch, until the preview holds `most`. It decodes images, so call it off
/// the GUI thread.
void appendSamples(ElementPreview& preview, const Element& element, const ElementSpec& spec, int index, int most);

} // namespace millrace
