#include "app/desktop/inspector/data_tab.h"

#include "engine/document/outputs.h"
#include "widgets/common/plain_text.h"
#include "widgets/data/survey_view.h"
#include <future>

namespace millrace {

namespace {

/// The name and the stage's id of each survey.
using SurveySubjects = std::vector<std::pair<std::string, std::string>>;

/// The outputs or, for a stage in one output's own branch, that stage and its like in the others.
SurveySubjects subjectsOf(const Document& document, const Plan& plan, const proto::Stage* selected) {
  const auto specOf = [&](const proto::Stage& stage) {
    const PlannedStage* planned = plan.findStage(stage.id());
    return planned != nullptr && planned->dataset ? planned->dataset->spec().toString() : "";
  };
  SurveySubjects subjects;
  int holders = 0;
  for (const proto::Output& output : outputsOf(document)) {
    const proto::Stage* chosen = nullptr;
    for (const proto::Stage* stage : stagesInOrder(document, output.stage())) {
      const bool isAlike =
          selected == nullptr || (stage->op() == selected->op() && specOf(*stage) == specOf(*selected));
      chosen = isAlike && (chosen != selected || selected == nullptr) ? stage : chosen;
    }
    holders += selected != nullptr && chosen == selected ? 1 : 0;
    if (chosen != nullptr && !output.stage().empty() && !specOf(*chosen).empty()) {
      subjects.emplace_back(selected == nullptr ? output.name() : output.name() + " at “" + chosen->name() + "”",
                            chosen->id());
    }
  }
  if (selected != nullptr && (holders != 1 || subjects.size() < 2)) {
    return specOf(*selected).empty() ? SurveySubjects() : SurveySubjects{{selected->name(), selected->id()}};
  }
  return subjects;
}

/// Surveys that several threads are filling.
struct SurveysUnderWay {
  std::vector<Survey> read() {
    const std::scoped_lock lock(mutex);
    return surveys;
  }

  void write(std::size_t place, Survey survey) {
    const std::scoped_lock lock(mutex);
    survey.name = surveys[place].name;
    surveys[place] = std::move(survey);
  }

  std::mutex mutex;
  std::vector<Survey> surveys;
};

class DataTab final : public SurveyView {
public:
  explicit DataTab(Workspace& workspace) : workspace_(&workspace) {
    connect(&workspace.checks, &CheckController::checked, this, &DataTab::refresh);
    connect(&workspace.document, &OpenDocument::selectionChanged, this, &DataTab::refresh);
    connect(&workspace.profiles, &ProfileController::started, this, &DataTab::refresh);
    connect(&workspace.profiles, &ProfileController::ended, this, &DataTab::refresh);
    connect(&ticker_, &QTimer::timeout, this, [this] { setSurveys(underWay_->read()); });
  }

protected:
  void showEvent(QShowEvent* /*event*/) override { refresh(); }
  void hideEvent(QHideEvent* /*event*/) override { abandon(); }

private:
  /// What has been scanned to its end stays.
  void abandon() {
    ticker_.stop();
    if (job_.isBusy()) {
      job_.cancel();
      plan_.reset();
    }
  }

  void refresh() {
    if (!isVisible()) {
      return;
    }
    const std::shared_ptr<const Plan>& plan = workspace_->checks.result().plan;
    SurveySubjects subjects = subjectsOf(workspace_->document.document(), *plan, workspace_->document.selectedStage());
    const bool waits = workspace_->profiles.isRunning();
    if (plan == plan_ && subjects == subjects_ && !(waits && job_.isBusy())) {
      return;
    }
    abandon();
    plan_ = waits ? nullptr : plan;
    subjects_ = std::move(subjects);
    if (subjects_.empty()) {
      showMessage("No data to scan", "Select a stage that can run here, or fix what Problems shows.");
    } else if (waits) {
      showMessage("Waiting for the profile to end", "A scan would take cores from it.");
    } else {
      scan();
    }
  }

  void scan() {
    underWay_ = std::make_shared<SurveysUnderWay>();
    for (const auto& [name, id] : subjects_) {
      underWay_->surveys.push_back({name});
    }
    setSurveys(underWay_->surveys);
    ticker_.start(400);
    job_.start(
        [this, all = underWay_, plan = plan_, subjects = subjects_,
         base = workspace_->document.source().baseDirectory](const std::stop_token& stop) {
          const auto scanOne = [&](std::size_t place) {
            all->write(place, surveyOf(*plan, Environment(base), plan->findStage(subjects[place].second)->dataset, stop,
                                       [&](const Survey& soFar) { all->write(place, soFar); }));
          };
          std::vector<std::future<void>> scans;
          scans.reserve(subjects.size());
          for (std::size_t place = 0; place < subjects.size(); ++place) {
            scans.push_back(std::async(std::launch::async, scanOne, place));
          }
          std::ranges::for_each(scans, &std::future<void>::get);
          return [this] {
            ticker_.stop();
            setSurveys(underWay_->read());
          };
        },
        [this](const Error& error) {
          ticker_.stop();
          showMessage("The data cannot be read", toQString(error.describe()));
        });
  }

  Workspace* workspace_;
  std::shared_ptr<const Plan> plan_;
  SurveySubjects subjects_;
  std::shared_ptr<SurveysUnderWay> underWay_;
  QTimer ticker_;
  BackgroundJob job_;
};

} // namespace

QWidget* makeDataTab(Workspace& workspace) { return new DataTab(workspace); }

} // namespace millrace
