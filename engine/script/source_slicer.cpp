#include "engine/script/source_slicer.h"

#include "engine/core/text.h"
#include <algorithm>
#include <utility>

namespace millrace {

namespace {
std::size_t lineStartOf(std::string_view text, std::size_t offset) { return text.substr(0, offset).rfind('\n') + 1; }
} // namespace

SourceSlicer::SourceSlicer(const ParsedSource& source, const Syntax& node, std::string indentation)
    : text_(source.source.text()), span_(node.span), added_(std::move(indentation)) {
  const std::size_t line = lineStartOf(text_, span_.begin);
  removed_ = std::min(text_.find_first_not_of(" \t", line), span_.begin) - line;
  findStrings(node);
  std::ranges::sort(strings_, {}, &SourceSpan::end);
}

void SourceSlicer::findStrings(const Syntax& node) {
  const bool isDocstring = node.is(Syntax::Kind::Expression) && node[0].is(Syntax::Kind::Constant);
  if (node.is(Syntax::Kind::Format) || (node.is(Syntax::Kind::Constant) && node.constant.as<Text>() != nullptr)) {
    strings_.push_back(node.span);
  } else if (!isDocstring) {
    for (const Syntax& child : node.children) {
      findStrings(child);
    }
  }
}

std::string SourceSlicer::slice(std::size_t begin, std::size_t end) const {
  std::string result;
  for (std::size_t at = begin; at < end; ++at) {
    result += text_[at];
    if (text_[at] != '\n') {
      continue;
    }
    if (const auto string = std::ranges::upper_bound(strings_, at, {}, &SourceSpan::end);
        string != strings_.end() && string->begin <= at) {
      continue;
    }
    for (std::size_t dropped = 0; dropped < removed_ && at + 1 < end && (text_[at + 1] == ' ' || text_[at + 1] == '\t');
         ++dropped) {
      ++at;
    }
    result += text_.substr(at + 1).starts_with('\n') ? "" : added_;
  }
  return result;
}

std::string SourceSlicer::edited(std::vector<Edit> edits) const {
  std::stable_sort(edits.begin(), edits.end(), [](const Edit& a, const Edit& b) { return a.begin < b.begin; });
  std::string result;
  std::size_t at = span_.begin;
  for (const Edit& edit : edits) {
    if (edit.begin >= at && edit.end <= span_.end) {
      result += slice(std::exchange(at, edit.end), edit.begin) + edit.text;
    }
  }
  return result + slice(at, span_.end);
}

std::string commentsAbove(const ParsedSource& source, const Syntax& statement) {
  const std::string_view text = source.source.text();
  std::string comments;
  for (std::size_t next = lineStartOf(text, statement.span.begin); next > 0;) {
    const std::size_t start = lineStartOf(text, next - 1);
    const std::string_view line = trimmed(text.substr(start, next - start));
    if (!line.starts_with('#') || line.starts_with("#!")) {
      break;
    }
    comments.insert(0, std::string(line) + "\n");
    next = start;
  }
  return comments;
}

std::string commentAfter(const ParsedSource& source, const Syntax& statement) {
  const std::string_view rest = std::string_view(source.source.text()).substr(statement.span.end);
  const std::string_view line = rest.substr(0, rest.find('\n'));
  return trimmed(line).starts_with('#') ? std::string(line) : "";
}

} // namespace millrace
