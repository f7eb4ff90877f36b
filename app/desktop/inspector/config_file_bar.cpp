#include "app/desktop/inspector/config_file_bar.h"

#include "engine/core/text.h"
#include "engine/options/config_files.h"
#include "engine/options/unknown_fields.h"
#include "widgets/common/dialogs.h"
#include "widgets/common/plain_text.h"
#include "widgets/inspector/conflict_dialog.h"
#include <QFileDialog>
#include <QGridLayout>
#include <QPushButton>

namespace millrace {

ConfigFileBar::ConfigFileBar(OpenDocument& document, const google::protobuf::FieldDescriptor& holder)
    : document_(&document), holder_(&holder), typeName_(toQString(holder.message_type()->name())),
      status_(wrappedLabel({}, "hint")) {
  setProperty("role", "footer");
  auto* load = new QPushButton("Load and merge…");
  auto* save = new QPushButton("Save to a file…");
  load->setObjectName("load" + typeName_);
  save->setObjectName("save" + typeName_);
  status_->setObjectName("statusOf" + typeName_);
  auto* layout = new QGridLayout(this);
  layout->setContentsMargins(14, 8, 14, 10);
  layout->addWidget(status_, 0, 0, 1, 2);
  layout->addWidget(load, 1, 0);
  layout->addWidget(save, 1, 1);
  connect(load, &QPushButton::clicked, this, &ConfigFileBar::chooseAndLoad);
  connect(save, &QPushButton::clicked, this, &ConfigFileBar::chooseAndSave);
  connect(&document, &OpenDocument::pipelineChanged, this, [this] { showStatus({}); });
  connect(&document, &OpenDocument::replaced, this, [this] { loading_.cancel(); });
  showStatus({});
}

const google::protobuf::Message& ConfigFileBar::config() const {
  return Document::GetReflection()->GetMessage(document_->document(), holder_);
}

void ConfigFileBar::chooseAndLoad() {
  const QString path =
      QFileDialog::getOpenFileName(window(), "Load " + typeName_, {},
                                   typeName_ + " files (*.pbtxt *.txtpb *.textproto *.pb *.binpb);;All files (*)");
  if (path.isEmpty()) {
    return;
  }
  const QString name = QFileInfo(path).fileName();
  loading_.start(
      [this, path, name,
       loaded = std::shared_ptr<google::protobuf::Message>(config().New())](const std::stop_token& /*stop*/) {
        loadConfig(toPath(path), *loaded);
        return [this, loaded, name] { offerMerge(*loaded, name); };
      },
      [this, name](const Error& error) {
        showMessageBox(window(), "Cannot load " + name, toQString(error.describe()));
      });
}

void ConfigFileBar::offerMerge(const google::protobuf::Message& loaded, const QString& fileName) {
  const std::vector<OptionConflict> conflicts = mergeSettings(*copyOf(config()), loaded);
  if (conflicts.empty()) {
    merge(loaded, fileName, {});
    return;
  }
  auto* dialog = new ConflictDialog(conflicts, fileName, window());
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  connect(dialog, &QDialog::accepted, this,
          [this, dialog, fileName, copy = std::shared_ptr(copyOf(loaded))] { merge(*copy, fileName, dialog->kept()); });
  dialog->open();
}

void ConfigFileBar::merge(const google::protobuf::Message& loaded, const QString& fileName,
                          const std::vector<FieldPath>& kept) {
  const std::string before = config().SerializeAsString();
  document_->edit("Merge " + typeName_, [&](Document& document) {
    mergeConfig(*Document::GetReflection()->MutableMessage(&document, holder_), loaded, kept);
  });
  showStatus(config().SerializeAsString() == before ? fileName + " changed nothing." : "Merged " + fileName + '.');
}

void ConfigFileBar::chooseAndSave() {
  QFileDialog dialog(window(), "Save " + typeName_, {}, "Text (*.pbtxt);;Binary (*.pb)");
  dialog.setAcceptMode(QFileDialog::AcceptSave);
  dialog.setDefaultSuffix("pbtxt");
  connect(&dialog, &QFileDialog::filterSelected, &dialog,
          [&dialog](const QString& filter) { dialog.setDefaultSuffix(filter.startsWith("Text") ? "pbtxt" : "pb"); });
  dialog.selectFile(toQString(holder_->name()));
  if (dialog.exec() != QDialog::Accepted ||
      !mayReplace(window(), toPath(dialog.selectedFiles().value(0)), OutputKind::Config)) {
    return;
  }
  const QString path = dialog.selectedFiles().value(0);
  const QString name = QFileInfo(path).fileName();
  try {
    const std::vector<std::string> notes = saveConfig(config(), toPath(path));
    showStatus("Saved " + name + '.');
    if (!notes.empty()) {
      showMessageBox(window(), "Saved " + name, toQString(joined(notes, "\n\n")));
    }
  } catch (...) {
    showMessageBox(window(), "Cannot save " + name, toQString(currentError().describe()));
  }
}

void ConfigFileBar::showStatus(const QString& news) {
  std::vector<std::string> unknown = unknownFieldNames(config());
  constexpr std::size_t mostNames = 6;
  if (unknown.size() > mostNames) {
    unknown.resize(mostNames);
    unknown.emplace_back("and more");
  }
  status_->setText(
      (news + (unknown.empty() ? "" : " Kept, but unknown to Millrace: " + toQString(joined(unknown)) + '.'))
          .trimmed());
  status_->setVisible(!status_->text().isEmpty());
}

} // namespace millrace
