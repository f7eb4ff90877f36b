#include "engine/audit/audit.h"

#include "engine/audit/inspection.h"
#include "engine/core/text.h"
#include "engine/io/input_stream.h"

namespace millrace {

namespace {

bool accepts(std::string_view comment, const std::string& kind) {
  const std::string mark = acceptanceOf("");
  const std::size_t start = comment.find(mark);
  if (start == std::string_view::npos) {
    return false;
  }
  const std::string kinds = replacedAll(replacedAll(comment.substr(start + mark.size()), ",", " "), "\n", " ");
  return std::ranges::count(splitText(kinds, ' '), kind) > 0;
}

/// By a comment in the statement of its line, or in the comments just above that.
bool isAcceptedInCode(const UserFile& file, const Finding& finding) {
  const std::string& code = file.code();
  const auto isPlace = [&](std::size_t start) { return file.name() + file.placeOf(start) == finding.source; };
  for (std::size_t mark = code.find(acceptanceOf("")); mark != std::string::npos;
       mark = code.find(acceptanceOf(""), mark + 1)) {
    if (!accepts(code.substr(mark, file.lineEnd(mark) - mark), finding.mistake.kind)) {
      continue;
    }
    const Syntax* next = nullptr;
    visitSyntax(file.root(), [&](const Syntax& node) {
      const bool isSimple = node.is(Syntax::Kind::Expression) || node.is(Syntax::Kind::Assign) ||
                            node.is(Syntax::Kind::Annotated) || node.is(Syntax::Kind::Return);
      next = next == nullptr && isSimple && file.lineEnd(node.span.end) > mark ? &node : next;
      return next == nullptr;
    });
    for (std::size_t line = file.lineStart(mark); next != nullptr && line < next->span.end;
         line = file.lineEnd(line) + 1) {
      if (isPlace(line)) {
        return true;
      }
    }
  }
  return false;
}

std::string stagesLeadingTo(const Plan& plan, const std::string& id) {
  const PlannedStage* planned = plan.findStage(id);
  std::vector<std::string> names;
  for (const Dataset* part = planned != nullptr ? planned->dataset.get() : nullptr; part != nullptr;
       part = part->inputs().empty() ? nullptr : &part->input()) {
    if (names.empty() || names.front() != part->identity().name) {
      names.insert(names.begin(), part->identity().name);
    }
  }
  return joined(names, " → ");
}

/// A graph rule knows the cause and the fix, and the run the figures.
void addGraphFindings(Inspection& inspection, const Environment& environment) {
  std::vector<Finding>& measured = inspection.report.findings;
  std::vector<Finding> all;
  for (const Diagnostic& mistake : findMistakes(inspection.plan, environment, inspection.request.graph)) {
    Finding finding{.evidence = stagesLeadingTo(inspection.plan, mistake.stageId), .hasFigures = false};
    const auto same = std::ranges::find_if(measured, [&](const Finding& other) {
      return other.mistake.kind == mistake.kind ||
             (other.mistake.kind == "one_class_batches" && mistake.kind == "shuffle_too_small");
    });
    if (same != measured.end()) {
      finding = std::move(*same);
      measured.erase(same);
    }
    finding.mistake = mistake;
    finding.isRemark = false;
    finding.source = inspection.sourceOf(mistake.stageId);
    all.push_back(std::move(finding));
  }
  measured.insert(measured.begin(), all.begin(), all.end());
}

} // namespace

std::string Finding::describe() const {
  return fmt::format("{}{}{}", mistake.describe(), source.empty() ? "" : " (" + source + ")",
                     hasFigures ? "\n  " + evidence : "");
}

Diagnostics AuditReport::mistakes() const {
  Diagnostics all;
  for (const Finding& finding : findings) {
    if (!finding.isRemark) {
      all.push_back(finding.mistake);
    }
  }
  return all;
}

std::map<std::string, std::filesystem::path> filesBehind(const Plan& plan,
                                                         const std::vector<std::filesystem::path>& folders) {
  std::map<std::string, std::filesystem::path> files;
  for (const PlannedStage& stage : plan.stages) {
    const std::string name = stage.source.substr(0, stage.source.rfind(':'));
    for (const std::filesystem::path& folder : folders) {
      if (std::error_code ignored; std::filesystem::is_regular_file(folder / name, ignored)) {
        files.emplace(name, folder / name);
      }
    }
  }
  return files;
}

bool isAcceptedIn(const Document& document, const Diagnostic& mistake) {
  const auto blamed = std::ranges::find(document.stages(), mistake.stageId, &proto::Stage::id);
  return std::ranges::any_of(document.stages(), [&](const proto::Stage& stage) {
    const bool isThere = blamed == document.stages().end() || &stage == &*blamed ||
                         (!stage.source().empty() && stage.source() == blamed->source());
    return isThere && accepts(stage.comment(), mistake.kind);
  });
}

AuditReport audit(const Plan& plan, const Environment& environment, const AuditRequest& request) {
  Inspection inspection(plan, environment, request);
  for (const auto& [name, path] : request.files) {
    inspection.attempt("the code of " + name,
                       [&, &file = name, &at = path] { inspection.files.emplace_back(file, readTextFile(at)); });
  }
  checkCode(inspection);
  checkDraws(inspection);
  inspection.readOutputs();
  for (const auto check : {checkLeaks, checkLabels, checkValues, checkPairs, checkSupply}) {
    check(inspection);
  }
  addGraphFindings(inspection, environment);
  std::vector<Finding>& findings = inspection.report.findings;
  std::erase_if(findings, [&](const Finding& finding) {
    return std::ranges::any_of(inspection.files, [&](const UserFile& file) { return isAcceptedInCode(file, finding); });
  });
  std::ranges::stable_sort(findings, {}, &Finding::isRemark);
  return std::move(inspection.report);
}

} // namespace millrace
