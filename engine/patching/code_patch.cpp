#include "engine/patching/code_patch.h"

#include "engine/formats/spared_files.h"
#include "engine/io/atomic_file.h"
#include "engine/io/input_stream.h"
#include "engine/user_code/line_alignment.h"
#include <list>

namespace millrace {

namespace {

std::string hunksOf(const std::vector<DiffLine>& lines) {
  constexpr std::size_t context = 3;
  std::string text;
  int oldLine = 1;
  int newLine = 1;
  for (std::size_t at = 0; at < lines.size(); ++at, ++oldLine, ++newLine) {
    const std::pair start(oldLine, newLine);
    std::string hunk;
    for (; at < lines.size() && isNearChange(lines, at, context); ++at) {
      const auto& [kind, line] = lines[at];
      oldLine += kind != DiffLine::Kind::Added ? 1 : 0;
      newLine += kind != DiffLine::Kind::Removed ? 1 : 0;
      hunk += fmt::format("{}{}{}", " -+"[static_cast<int>(kind)], line,
                          line.ends_with('\n') ? "" : "\n\\ No newline at end of file\n");
    }
    text += hunk.empty() ? ""
                         : fmt::format("@@ -{},{} +{},{} @@\n{}", start.first, oldLine - start.first, start.second,
                                       newLine - start.second, hunk);
  }
  return text;
}

} // namespace

std::string CodePatch::unifiedDiff() const {
  std::string text;
  for (const auto& [name, old] : before) {
    // A tab tells `patch` where a name with spaces ends.
    text += fmt::format("--- a/{0}{1}\n+++ b/{0}{1}\n{2}", name, name.find(' ') != std::string::npos ? "\t" : "",
                        hunksOf(alignLines(linesOf(old, true), linesOf(after.at(name), true))));
  }
  return text;
}

void CodePatch::apply() const {
  std::list<AtomicFile> drafts;
  for (const auto& [name, old] : before) {
    if (readWholeFile(Environment(folder), name).text() != old || isReadOnly(folder / name)) {
      fail(ErrorCode::FailedPrecondition, "{} {}, so nothing was written", name,
           isReadOnly(folder / name) ? "is read-only" : "has changed since the patch was made");
    }
    drafts.emplace_back(folder / name).write(after.at(name));
    drafts.back().flush();
  }
  std::ranges::for_each(drafts, &AtomicFile::commit);
}

} // namespace millrace
