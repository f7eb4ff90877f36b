#pragma once

#include <QObject>
#include <memory>

namespace millrace {

std::unique_ptr<QObject> makeCanvasTest();
std::unique_ptr<QObject> makeDataTest();
std::unique_ptr<QObject> makeDocumentEditsTest();
std::unique_ptr<QObject> makeFilesTest();
std::unique_ptr<QObject> makeInspectorTest();
std::unique_ptr<QObject> makeProfileTest();

} // namespace millrace
