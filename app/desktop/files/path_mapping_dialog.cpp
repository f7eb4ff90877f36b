#include "app/desktop/files/path_mapping_dialog.h"

#include "engine/document/document_edits.h"
#include "widgets/common/plain_text.h"
#include "widgets/experiments/controls.h"
#include <QDialog>
#include <QFileDialog>
#include <QGridLayout>
#include <QLineEdit>
#include <QPushButton>
#include <QRegularExpression>

namespace millrace {

namespace {

/// The folder of the first remote or missing absolute path in the document's code that is not mapped yet.
QString likelyPrefix(const Document& document) {
  static const QRegularExpression literal(R"re(["']((?:\w+:/)?/[^"'*?\[{]*)/)re");
  Environment environment;
  environment.mapPaths(pathMappingsOf(document));
  std::string code = document.definitions();
  for (const proto::Stage& stage : document.stages()) {
    for (const proto::Argument& argument : stage.arguments()) {
      code += argument.source();
    }
  }
  for (const QRegularExpressionMatch& match : literal.globalMatch(toQString(code))) {
    if (!environment.isMapped(match.captured(1).toStdString()) && !QFileInfo::exists(match.captured(1))) {
      return match.captured(1);
    }
  }
  return {};
}

} // namespace

void askForPathMappings(Workspace& workspace, QWidget* parent) {
  const QDir base(toQString(workspace.document.source().baseDirectory.string()));
  std::vector<PathMapping> mappings = pathMappingsOf(workspace.document.document());
  mappings.push_back({likelyPrefix(workspace.document.document()).toStdString(), ""});
  QDialog dialog(parent);
  dialog.setObjectName("pathMappings");
  dialog.setWindowTitle("Data that is elsewhere – Millrace");
  dialog.setMinimumWidth(720);
  auto* grid = new QGridLayout(&dialog);
  grid->setContentsMargins(18, 16, 18, 14);
  grid->setSpacing(9);
  grid->addWidget(plainLabel("Read a local sample in place of a bucket or a server’s folder", "heading"), 0, 0, 1, 3);
  grid->addWidget(
      wrappedLabel("Previews and profiles read the sample. The export keeps the real path, and Millrace opens "
                   "no connection. Clear a sample to remove its row.",
                   "muted"),
      1, 0, 1, 3);
  grid->addWidget(plainLabel("Paths that start with", "muted"), 2, 0);
  grid->addWidget(plainLabel("are read from", "muted"), 2, 1);
  std::vector<std::pair<QLineEdit*, QLineEdit*>> rows;
  for (const PathMapping& mapping : mappings) {
    const auto addField = [&](const std::string& text, const char* name, const char* example, int column) {
      auto* field = new QLineEdit(toQString(text));
      field->setObjectName(name);
      field->setAccessibleName(titleOfIdentifier(name));
      field->setPlaceholderText(example);
      grid->addWidget(field, static_cast<int>(rows.size()) + 3, column);
      return field;
    };
    QLineEdit* prefix = addField(mapping.prefix, "prefix", "gs://bucket/train", 0);
    QLineEdit* local = addField(mapping.local, "local_sample", "a folder on this machine", 1);
    const auto browse = [&dialog, &base, local] {
      if (const QString chosen = QFileDialog::getExistingDirectory(&dialog, "Choose the sample", base.path());
          !chosen.isEmpty()) {
        local->setText(base.relativeFilePath(chosen));
      }
    };
    grid->addWidget(actionButton("browseSample", "Browse…", {}, browse), static_cast<int>(rows.size()) + 3, 2);
    rows.emplace_back(prefix, local);
  }
  auto* buttons = new QHBoxLayout;
  buttons->addStretch();
  buttons->addWidget(actionButton("cancelMappings", "Cancel", {}, [&] { dialog.reject(); }));
  QPushButton* apply = actionButton("applyMappings", "Apply", {}, [&] { dialog.accept(); });
  buttons->addWidget(apply);
  grid->addLayout(buttons, grid->rowCount(), 0, 1, 3);
  apply->setDefault(true);
  if (dialog.exec() != QDialog::Accepted) {
    return;
  }
  workspace.document.edit("Map paths", [&](Document& document) {
    document.clear_path_mappings();
    for (const auto& [prefix, local] : rows) {
      if (!local->text().trimmed().isEmpty()) {
        mapPath(document, prefix->text().trimmed().toStdString(), local->text().trimmed().toStdString());
      }
    }
  });
}

} // namespace millrace
