#pragma once

#include "app/desktop/workspace/open_document.h"
#include <QDialog>

class QToolBar;

namespace millrace {

class ProfileController;

/// The Engine switch.
void addEngineField(QToolBar& bar, ProfileController& profiles);
/// Which output to profile. It shows only if there are several.
void addDatasetField(QToolBar& bar, OpenDocument& document, ProfileController& profiles);

/// Training step and Stop after, which edit those settings.
void addSimulationFields(QToolBar& bar, OpenDocument& document);

/// The name of the preset that the storage matches, or "Slow storage". Empty if none is simulated.
QString storageNameOf(const proto::Simulation& simulation);
/// Such as "100 ms and 50 MB/s per file". Empty if none is simulated.
QString storageFiguresOf(const proto::Simulation& simulation);

/// Edits the document's simulated storage.
class StorageDialog : public QDialog {
public:
  StorageDialog(OpenDocument& document, QWidget* parent);
};

} // namespace millrace
