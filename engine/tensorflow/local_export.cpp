#include "engine/tensorflow/local_export.h"

#include "engine/core/text.h"
#include "engine/pipeline/script_index.h"

namespace millrace {

namespace {

std::string withLocalLiterals(const std::string& code, const Environment& environment) {
  const ParsedSource parsed("code", code);
  std::map<std::size_t, std::pair<std::size_t, std::string>> edits;
  visitSyntax(parsed.root, [&](const Syntax& node) {
    const auto* text = node.constant.as<Text>();
    if (node.is(Syntax::Kind::Constant) && text != nullptr && environment.isMapped(text->text)) {
      edits[node.span.begin] = {node.span.end, pythonQuoted(environment.resolve(text->text).string())};
    }
    return !node.is(Syntax::Kind::Format);
  });
  std::string changed = parsed.source.text();
  std::for_each(edits.rbegin(), edits.rend(), [&](const auto& edit) {
    changed.replace(edit.first, edit.second.first - edit.first, edit.second.second);
  });
  for (const PathMapping& mapping : environment.pathMappings()) {
    if (const std::size_t scheme = mapping.prefix.find("://");
        scheme != std::string::npos && changed.find(mapping.prefix.substr(0, scheme + 3)) != std::string::npos) {
      unsupported("TensorFlow might read {} itself, since the code puts that path together; map a shorter start of it, "
                  "or write it as one string",
                  mapping.prefix);
    }
  }
  return changed;
}

} // namespace

Document withLocalData(Document document, const std::filesystem::path& baseDirectory) {
  document.clear_other_outputs();
  if (document.path_mappings().empty()) {
    return document;
  }
  Environment environment(std::filesystem::absolute(baseDirectory / "."));
  environment.mapPaths(pathMappingsOf(document));
  document.set_definitions(withLocalLiterals(document.definitions(), environment));
  for (proto::Stage& stage : *document.mutable_stages()) {
    for (proto::Argument& argument : *stage.mutable_arguments()) {
      argument.set_source(withLocalLiterals(argument.source(), environment));
    }
  }
  document.clear_path_mappings();
  return document;
}

PythonListing localPython(const Document& document, const std::filesystem::path& baseDirectory,
                          const std::filesystem::path& directory, const std::stop_token& stop) {
  const Document local = withLocalData(document, baseDirectory);
  Environment environment(baseDirectory);
  return listPython(local, planDocument(local, environment, stop), baseDirectory, directory);
}

} // namespace millrace
