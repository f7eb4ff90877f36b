#include "app/desktop/tools/records_dialog.h"

#include "engine/core/text.h"
#include "engine/options/record_options.h"
#include "widgets/common/dialogs.h"
#include "widgets/common/plain_table.h"
#include "widgets/data/compression_view.h"
#include "widgets/data/record_options_form.h"
#include <QBoxLayout>
#include <QFileDialog>
#include <QLineEdit>

namespace millrace {

namespace {

QWidget* actionPage(const QString& help, QPushButton* button, QWidget* result) {
  auto* page = new QWidget;
  auto* grid = new QGridLayout(page);
  grid->setContentsMargins(0, 4, 0, 0);
  grid->addWidget(wrappedLabel(help, "hint"), 0, 0);
  grid->addWidget(button, 0, 1);
  grid->addWidget(result, 1, 0, 1, 2);
  grid->setColumnStretch(0, 1);
  grid->setRowStretch(1, 1);
  return page;
}

} // namespace

QWidget* RecordsDialog::makeInspectPage() {
  features_ = plainTable("featuresTable", {"Feature", "Type", "Length"});
  features_->setColumnWidth(0, 260);
  damage_ = plainTable("damageTable", {"File", "Record", "At byte", "Skipped", "Fault"});
  damage_->setAccessibleName("Damaged records");
  damagePanel_ = actionPage("Salvaging writes the good records of each damaged file to a new file in a folder of your "
                            "choice. The originals stay as they are.",
                            makeButton("salvage", "Salvage…", guarded(&RecordsDialog::salvage)), damage_);
  auto* results = new QWidget;
  auto* layout = new QVBoxLayout(results);
  layout->setContentsMargins({});
  layout->addWidget(features_, 2);
  layout->addWidget(damagePanel_, 3);
  damagePanel_->hide();
  return actionPage("Verifies every checksum, lists every damaged record, and infers the features of Examples.",
                    makeButton("inspect", "Inspect", guarded(&RecordsDialog::inspect)), results);
}

QWidget* RecordsDialog::makeComparePage() {
  trials_ = new CompressionView;
  return actionPage("Tries the usual settings, and your options, on the file’s first 32 MiB of records.",
                    makeButton("compare", "Compare", guarded(&RecordsDialog::compare)), trials_);
}

void RecordsDialog::inspect() {
  features_->setRowCount(0);
  damagePanel_->hide();
  startRecordJob("Inspecting…", "Cannot read the file",
                 [this, place = pathIn(*input_)](const RecordProgress& progress) {
                   return [this, scan = scanRecords(recordFilesAt({place}), progress)] { showScan(scan); };
                 });
}

void RecordsDialog::showScan(RecordScan scan) {
  constexpr int mostRows = 5000;
  scan_ = std::move(scan);
  features_->setRowCount(static_cast<int>(scan_.total.features.size()));
  for (int row = 0; const auto& [name, feature] : scan_.total.features) {
    setCell(*features_, row, 0, toQString(name));
    setCell(*features_, row, 1, toQString(featureTypeNames(feature)));
    setCell(*features_, row++, 2, toQString(describeFeatureLengths(feature, scan_.total)));
  }
  damage_->setRowCount(0);
  qint64 emptyFiles = 0;
  for (const ScannedFile& file : scan_.files) {
    emptyFiles += file.records == 0 && file.damage.empty() ? 1 : 0;
    for (std::size_t i = 0; i < file.damage.size() && damage_->rowCount() < mostRows; ++i) {
      const RecordDamage& place = file.damage[i];
      const int row = damage_->rowCount();
      damage_->insertRow(row);
      setCell(*damage_, row, 0, toQString(file.path).section('/', -1)).setToolTip(plainToolTip(toQString(file.path)));
      if (place.record) {
        setCell(*damage_, row, 1, QString::number(*place.record));
        setCell(*damage_, row, 2, QString::number(place.offset));
        setCell(*damage_, row, 3, toQString(formatBytes(static_cast<double>(place.skippedBytes))));
      }
      setCell(*damage_, row, 4, toQString(place.cause));
    }
  }
  for (int column = 0; column + 1 < damage_->columnCount(); ++column) {
    damage_->resizeColumnToContents(column);
  }
  damagePanel_->setVisible(scan_.isDamaged());
  QString notes = emptyFiles > 0 ? " No records are in " + counted(emptyFiles, "file") + '.' : QString();
  for (const std::string& fault : scan_.shardFaults) {
    notes += ' ' + toQString(fault) + '.';
  }
  if (scan_.isDamaged()) {
    notes +=
        damage_->rowCount() == mostRows ? " The table holds the first " + counted(mostRows, "fault") + '.' : QString();
    tell(BannerMessage::Tone::Failure, toQString(describeScanDamage(scan_)),
         "What is good: " + toQString(describeScan(scan_)) + '.' + notes);
  } else {
    notes += scan_.total.features.empty() ? " No Example features were found." : "";
    tell(scan_.shardFaults.empty() ? BannerMessage::Tone::Good : BannerMessage::Tone::Hot,
         toQString(describeScan(scan_)), "Every checksum is right." + notes);
  }
}

void RecordsDialog::salvage() {
  const QString folder = QFileDialog::getExistingDirectory(this, "Choose a folder for the salvaged files",
                                                           toQString(document_->source().baseDirectory.string()));
  if (folder.isEmpty()) {
    return;
  }
  startRecordJob("Salvaging…", "Cannot salvage", [this, folder, found = scan_](const RecordProgress& progress) {
    RecordScan scan = found;
    salvageRecords(scan, toPath(folder), progress);
    qint64 files = 0;
    qint64 records = 0;
    for (const ScannedFile& file : scan.files) {
      files += file.salvagedTo.empty() ? 0 : 1;
      records += file.salvagedTo.empty() ? 0 : file.records;
    }
    return [this, folder, files, records] {
      tell(files > 0 ? BannerMessage::Tone::Good : BannerMessage::Tone::Neutral,
           "Salvaged " + counted(records, "record") + " into " + counted(files, "file"),
           files > 0 ? "They are in " + folder + ", under the damaged files’ names."
                     : "The damaged files hold no good record.");
    };
  });
}

void RecordsDialog::compare() {
  trials_->setTrials({});
  startRecordJob(
      "Trying each setting…", "Cannot compare",
      [this, path = pathIn(*input_), options = recordOptionsFrom(form_->options())](const RecordProgress& progress) {
        return [this, result = compareCompression(recordFilesAt({path}).front(), options, progress)] {
          trials_->setTrials(result.trials);
          tell(BannerMessage::Tone::Good,
               (result.isSample ? "Compared on the first " : "Compared on all ") + counted(result.records, "record"),
               "Speeds are of uncompressed bytes, on one thread of this engine, with the file in memory. On a slow "
               "disk or network the smaller file may read faster.");
        };
      });
}

} // namespace millrace
