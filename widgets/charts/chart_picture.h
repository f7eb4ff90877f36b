#pragma once

#include <QByteArray>
#include <QString>

class QCustomPlot;

namespace millrace {

/// The plot as it is shown, under its title. The PNG has twice the pixels; the PDF is drawn in vectors.
QByteArray chartAsPng(QCustomPlot& plot, const QString& title);
QByteArray chartAsPdf(QCustomPlot& plot, const QString& title);

} // namespace millrace
