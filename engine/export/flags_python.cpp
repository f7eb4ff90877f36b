#include "engine/export/flags_python.h"

#include "engine/core/text.h"
#include "engine/pipeline/script_index.h"

namespace millrace {

namespace {

const Syntax* keywordOf(const Syntax& call, std::string_view name) {
  const auto found = std::ranges::find_if(
      call.children, [&](const Syntax& part) { return part.is(Syntax::Kind::Keyword) && part.text == name; });
  return found == call.children.end() ? nullptr : &(*found)[0];
}

std::string literalText(const Syntax* node) {
  return node != nullptr && node->constant.as<Text>() != nullptr ? node->constant.toText() : "";
}

void makeOptional(const Syntax& call, const std::set<std::string>& usedAttributes,
                  std::vector<SourceSlicer::Edit>& edits) {
  std::string flag;
  for (const Syntax& spelling : call.children) {
    flag = flag.starts_with("--") || literalText(&spelling).empty() ? flag : literalText(&spelling);
  }
  const Syntax* required = keywordOf(call, "required");
  const Syntax* count = keywordOf(call, "nargs");
  if (required != nullptr && !required->constant.isSameAs(false)) {
    edits.push_back({required->span.begin, required->span.end, "False"});
  } else if (flag.empty() || flag.starts_with('-') || literalText(count) == "?" || literalText(count) == "*") {
    return;
  } else if (count != nullptr) {
    edits.push_back({count->span.begin, count->span.end, "\"*\""});
  } else {
    edits.push_back({call[1].span.end, call[1].span.end, ", nargs=\"?\""});
  }
  const std::string destination = literalText(keywordOf(call, "dest"));
  const std::string name = replacedAll(flag.substr(std::min(flag.find_first_not_of('-'), flag.size())), "-", "_");
  if (keywordOf(call, "default") == nullptr && usedAttributes.contains(destination.empty() ? name : destination)) {
    fail(ErrorCode::FailedPrecondition,
         "the pipeline needs the command-line argument {}, and an export reads no command line; give it a default",
         flag);
  }
}

} // namespace

std::vector<SourceSlicer::Edit> defaultFlagEdits(const ParsedSource& source,
                                                 const std::set<std::string>& usedAttributes) {
  std::vector<SourceSlicer::Edit> edits;
  if (source.source.text().find("ArgumentParser") == std::string::npos) {
    return edits;
  }
  visitSyntax(source.root, [&](const Syntax& call) {
    if (!call.is(Syntax::Kind::Call) || !call[0].is(Syntax::Kind::Attribute)) {
      return true;
    }
    const std::string& method = call[0].text;
    const bool hasOwnWords = call.children.size() > 1 && call[1].is(Syntax::Kind::List);
    if (method == "add_argument" || method == "add_mutually_exclusive_group" || method == "add_subparsers") {
      makeOptional(call, usedAttributes, edits);
    } else if (method == "parse_args" && !hasOwnWords && call[0][0].text != "self") {
      edits.push_back({call[0].span.end, call.span.end, "([])"});
    } else if (method == "parse_known_args" && !hasOwnWords) {
      edits.push_back({call.span.begin, call.span.begin, "("});
      edits.push_back({call[0].span.end - method.size(), call.span.end, "parse_args([]), [])"});
    }
    return true;
  });
  return edits;
}

} // namespace millrace
