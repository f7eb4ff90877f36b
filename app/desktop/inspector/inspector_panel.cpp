#include "app/desktop/inspector/inspector_panel.h"

#include "app/desktop/inspector/argument_probe.h"
#include "app/desktop/inspector/config_file_bar.h"
#include "app/desktop/inspector/line_costs.h"
#include "engine/document/document_edits.h"

#include "widgets/common/theme.h"
#include <QTabBar>
#include <QVBoxLayout>

namespace millrace {

namespace {

OptionsForm* makeOptionsForm(OpenDocument& open, const google::protobuf::FieldDescriptor& holder,
                             const QString& introduction) {
  auto* form = new OptionsForm(*holder.message_type(), introduction);

  const auto showValues = [&open, form, &holder] {
    form->showValues(Document::GetReflection()->GetMessage(open.document(), &holder));
  };
  QObject::connect(&open, &OpenDocument::pipelineChanged, form, showValues);
  QObject::connect(form, &OptionsForm::fieldEdited, form,
                   [&open, &holder, showValues](FieldPath path, const QString& text) {
                     path.insert(path.begin(), &holder);
                     open.edit("Edit " + toQString(path.back()->name()),
                               [&](Document& document) { setFieldText(document, path, text); });
                     showValues();
                   });
  showValues();
  return form;
}

} // namespace

InspectorPanel::InspectorPanel(Workspace& workspace)
    : workspace_(&workspace), document_(&workspace.document), stageForm_(new StageForm),
      stageState_(new EmptyState(stageForm_)), definitions_(new CodeEditor("definitions")),
      definitionsProblem_(wrappedLabel({}, "error")) {
  setObjectName("inspector");
  setAccessibleName("Inspector");
  tabBar()->setAccessibleName("Inspector pages");
  setMinimumWidth(340);
  setUsesScrollButtons(false);
  addTab(makeStagePage(), "Stage");
  addTab(
      makeOptionsPage("options", "tf.data.Options for the whole pipeline. An unset field keeps TensorFlow’s default."),
      "Options");
  addTab(makeOptionsPage("run_options", "TensorFlow 2 uses RunOptions only in tf.compat.v1.Session.run; Keras and "
                                        "tf.function take none. Every field that you set is exported."),
         "Run options");
  addTab(makeDefinitionsPage(), "Definitions");
  expand_->setObjectName("expandInspector");
  expand_->setProperty("role", "flat");
  setCornerWidget(expand_);
  showExpansion(false);
  connect(expand_, &QToolButton::clicked, this, &InspectorPanel::expansionRequested);
  connect(document_, &OpenDocument::changed, this, &InspectorPanel::showStage);
  connect(document_, &OpenDocument::selectionChanged, this, [this] {
    showStage();
    if (document_->selectedStage() != nullptr) {
      setCurrentIndex(0);
    }
  });
  connect(&workspace, &Workspace::problemsChanged, this, &InspectorPanel::showProblems);
  connect(&workspace.profiles, &ProfileController::updated, this, &InspectorPanel::showLineCosts);
}

void InspectorPanel::showExpansion(bool isExpanded) {
  expand_->setIcon(themedIcon(isExpanded ? "close" : "fit", isExpanded ? theme().accent : theme().muted));
  expand_->setAccessibleName(isExpanded ? "Back to the canvas" : "Fill the window");
  expand_->setToolTip(expand_->accessibleName() + " (F11)");
}

QWidget* InspectorPanel::makeStagePage() {
  auto* page = new QWidget;

  auto* layout = new QVBoxLayout(page);
  layout->setContentsMargins(0, 0, 0, 2);
  layout->setSpacing(2);
  layout->addWidget(stageState_, 1);
  layout->addWidget(output_);
  connect(&workspace_->previews, &PreviewController::updated, this,
          [this] { output_->setPreview(workspace_->previews.preview()); });
  auto* probe = new ArgumentProbe(*workspace_, this);
  connect(probe, &ArgumentProbe::filesCounted, this, [this](const QString& name, const FileTally& tally) {
    if (ArgumentField* field = stageForm_->field(name)) {
      field->showFiles(tally);
    }
  });
  connect(probe, &ArgumentProbe::variablesFound, this,
          [this](const QString& name, const std::vector<VariableInfo>& variables) {
            if (ArgumentField* field = stageForm_->field(name)) {
              field->showVariables(variables);
            }
          });
  connect(stageForm_, &StageForm::renameRequested, this, [this](const QString& id, const QString& name) {
    document_->edit("Rename", [&](Document& document) { renameStage(document, id.toStdString(), name.toStdString()); });
    showStage();
  });
  connect(stageForm_, &StageForm::argumentEdited, this,
          [this](const QString& id, const QString& name, const QString& source, bool continues) {
            const auto change = [&](Document& document) {
              setArgument(document, id.toStdString(), name.toStdString(), source.toStdString());
            };
            document_->edit("Edit " + name, change, continues);
          });
  return page;
}

QWidget* InspectorPanel::makeOptionsPage(const char* field, const QString& introduction) {
  const google::protobuf::FieldDescriptor* holder = Document::descriptor()->FindFieldByName(field);
  auto* page = new QWidget;
  auto* layout = new QVBoxLayout(page);
  layout->setContentsMargins(0, 0, 0, 0);
  layout->setSpacing(0);
  layout->addWidget(new ConfigFileBar(*document_, *holder));
  // Laying out the forms' help texts would take half of the time to start, so each waits until it is shown.
  connect(this, &QTabWidget::currentChanged, page, [this, page, layout, holder, introduction] {
    if (currentWidget() == page && layout->count() == 1) {
      layout->insertWidget(0, makeOptionsForm(*document_, *holder, introduction), 1);
    }
  });
  return page;
}

QWidget* InspectorPanel::makeDefinitionsPage() {
  auto* page = new QWidget;
  auto* layout = new QVBoxLayout(page);
  layout->setContentsMargins(14, 4, 14, 12);
  layout->addWidget(
      wrappedLabel("Python that runs before any stage: imports, constants and functions that stages share.", "hint"));
  layout->addWidget(definitions_, 1);
  layout->addWidget(definitionsProblem_);
  definitions_->setAccessibleName("Definitions");
  definitionsProblem_->hide();
  connect(document_, &OpenDocument::pipelineChanged, this,
          [this] { definitions_->setCode(toQString(document_->document().definitions())); });
  connect(definitions_, &CodeEditor::codeEdited, this, [this](const QString& code, bool continues) {
    document_->edit(
        "Edit definitions", [&](Document& document) { document.set_definitions(code.toStdString()); }, continues);
  });
  return page;
}

void InspectorPanel::showStage() {
  const QStringList& selection = document_->selection();
  if (const proto::Stage* stage = document_->selectedStage()) {
    stageForm_->showStage(*stage, QDir(toQString(document_->source().baseDirectory.string())));
    stageForm_->setDefinitions(toQString(document_->document().definitions()));
    stageState_->showContent();
  } else if (selection.size() > 1) {
    stageState_->showMessage(QString("%1 selected").arg(selection.size()),
                             "Drag to move them together, or press Delete to remove them.");
  } else if (selection.size() == 1 && selection.front().startsWith(toQString(outputNodeId("")))) {
    stageState_->showMessage(
        selection.front().section('/', 1),
        "A further dataset of the program. The export builds it too, and the toolbar can profile it.");
  } else if (selection.size() == 1) {
    stageState_->showMessage("Training job",
                             "It takes one element for each step. Set how long a step lasts in the toolbar.");
  } else {
    stageState_->showMessage("No stage selected", "Click a stage on the canvas to edit it and to see its output.");
  }
  shareRoom();
  showProblems();
  showLineCosts();
}

void InspectorPanel::showLineCosts() {
  const ProfileController& profiles = workspace_->profiles;
  definitions_->setLineCosts(presentLineCosts(profiles.profile(), definitionsSourceName), profiles.isStale());
  if (const proto::Stage* stage = document_->selectedStage()) {
    for (const proto::Argument& argument : stage->arguments()) {
      const ArgumentField* field = stageForm_->field(toQString(argument.name()));
      if (field != nullptr && field->codeEditor() != nullptr) {
        const std::string source = sourceNameOf(*stage, argument.name());
        const auto summed = presentOriginCosts(profiles.profile(), document_->document(), *stage, source);
        field->codeEditor()->setLineCosts(summed.empty() ? presentLineCosts(profiles.profile(), source) : summed,
                                          profiles.isStale());
      }
    }
  }
}

void InspectorPanel::resizeEvent(QResizeEvent* event) {
  QTabWidget::resizeEvent(event);
  shareRoom();
}

void InspectorPanel::shareRoom() {
  output_->setVisible(height() >= 500 || document_->selectedStage() == nullptr || !stageForm_->hasCode());
}

void InspectorPanel::showProblems() {
  const proto::Stage* stage = document_->selectedStage();
  stageForm_->showProblem(stage != nullptr ? workspace_->problemOf(toQString(stage->id())) : nullptr);
  const std::vector<ProblemEntry>& problems = workspace_->problems();
  const auto found = std::find_if(problems.begin(), problems.end(), [](const ProblemEntry& problem) {
    return problem.isInDefinitions && !problem.isWarning;
  });
  const ProblemEntry shown = found != problems.end() ? *found : ProblemEntry();
  definitions_->setError(shown.line, shown.column, shown.message);
  definitionsProblem_->setText(shown.linePrefix() + shown.message);
  definitionsProblem_->setVisible(found != problems.end());
}

void InspectorPanel::goTo(const ProblemEntry& problem) {
  if (problem.isInDefinitions) {
    setCurrentWidget(definitions_->parentWidget());
    definitions_->goToLine(problem.line, problem.column);
  } else if (!problem.stageId.isEmpty()) {
    setCurrentIndex(0);
    stageForm_->focusArgument(problem.argument, problem.line, problem.column);
  }
}

} // namespace millrace
