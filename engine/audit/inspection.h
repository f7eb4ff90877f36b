#pragma once

#include "engine/audit/audit.h"
#include "engine/audit/call_watch.h"
#include "engine/audit/sampler.h"
#include "engine/checks/mistake_search.h"
#include "engine/function/listing.h"
#include "engine/pipeline/script_index.h"
#include "engine/user_code/user_file.h"
#include <deque>

namespace millrace {

struct InspectedOutput {
  std::string name;
  DatasetPtr dataset;
  /// By its name, it is for validation or testing.
  bool isHeldOut = false;
  /// The last stage that decides which examples there are. It is often far cheaper to read.
  DatasetPtr selection;
  /// Two passes over that, if there is another output to compare with.
  std::array<Sample, 2> selected;
  /// One pass over the output, without the repeats after the selection.
  Sample given;
  /// Its shuffles had their own size.
  bool hasOwnOrder = true;
};

/// What the audit's rules work with: the outputs, what was read of them, and what has been found.
class Inspection : public MistakeSearch {
public:
  Inspection(const Plan& checked, const Environment& environment, const AuditRequest& asked);

  void readOutputs();
  /// Null if every output is held out, or cannot be built.
  const InspectedOutput* training() const;
  /// Those that it reads, inputs first; none if there is no such output.
  std::vector<DatasetPtr> trainingStages() const;
  /// Whether the engine gives its real elements or, with `placesOnly`, at least knows which rows they come from.
  bool canRead(const DatasetPtr& dataset, bool placesOnly = false) const;
  /// Its elements in one pass, if they can be counted in time.
  std::optional<std::int64_t> countOf(const DatasetPtr& dataset);

  /// Keeps one of a kind for each stage, and gives it.
  Finding& found(std::string kind, const Dataset& stage, std::string text, std::string evidence);
  std::string sourceOf(const std::string& stageId) const;
  /// If `step` fails, a note says that the subject was not judged.
  void attempt(const std::string& subject, const std::function<void()>& step);

  const AuditRequest& request;
  Environment quiet;
  std::deque<UserFile> files;
  std::vector<InspectedOutput> outputs;
  CallWatch calls;
  Sampler sampler;
  AuditReport report;

private:
  void readGiven(InspectedOutput& output, double seconds);

  /// Takes what is said of a finding that was made before.
  Finding spare_;
};

/// The last stage at or before this one that does more than change, reorder, repeat or batch its elements.
DatasetPtr selectionOf(DatasetPtr stage);
/// The stages without inputs that it reads, apart from those that only count or draw.
std::set<DatasetPtr> sourcesOf(const DatasetPtr& dataset);
bool shareSource(const DatasetPtr& first, const DatasetPtr& second);
bool anyStageOf(const DatasetPtr& dataset, const StageGraph::Test& test);
/// The listed calls of a map; none for another stage.
std::vector<TermPtr> callsOf(const Dataset& stage);
/// "35 of 40".
std::string shareText(std::size_t part, std::size_t whole);
/// The first few that pass the test.
std::vector<std::string> examplesAmong(const Sample& sample, const std::function<bool(const SampledRow&)>& test);

void checkCode(Inspection& inspection);
void checkDraws(Inspection& inspection);
void checkLeaks(Inspection& inspection);
void checkLabels(Inspection& inspection);
void checkValues(Inspection& inspection);
void checkPairs(Inspection& inspection);
void checkSupply(Inspection& inspection);

} // namespace millrace
