#pragma once

#include <QDoubleSpinBox>
#include <QFrame>
#include <QPushButton>
#include <functional>

namespace millrace {

/// A field that reports its number once it is confirmed. `name` is its object name, and `label` its accessible one.
QDoubleSpinBox* numberBox(const QString& name, const QString& label, double least, double most, int decimals,
                          const QString& suffix = {});
QPushButton* actionButton(const QString& name, const QString& text, const QString& help, std::function<void()> action);
/// A card like those of the charts, around the layout.
QFrame* cardAround(QLayout* layout);

} // namespace millrace
