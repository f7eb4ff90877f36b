#pragma once

#include "proto/document.pb.h"
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace millrace {

using Document = proto::Document;

constexpr int documentFormatVersion = 2;

/// Empty but for the import of TensorFlow.
Document newDocument();

/// Migrates an older version. Fails, naming `fileName` and the line, on anything malformed or from a newer one.
Document parseDocument(std::string_view text, const std::string& fileName);
/// Parsing the result gives the same document, and printing that gives the same text.
std::string printDocument(const Document& document);

Document loadDocument(const std::filesystem::path& path);
void saveDocument(const Document& document, const std::filesystem::path& path);

/// Where the relative paths of a document stored at `documentPath` start. Absolute.
std::filesystem::path baseDirectoryOf(const Document& document, const std::filesystem::path& documentPath);
/// Makes the document's relative paths start at `directory` once it is stored at `documentPath`.
void setBaseDirectory(Document& document, const std::filesystem::path& directory,
                      const std::filesystem::path& documentPath);

const proto::Stage* findDocumentStage(const Document& document, std::string_view id);
const proto::Argument* findArgument(const proto::Stage& stage, std::string_view name);
/// Each stage after its inputs, otherwise in document order. With `lastId`, only that stage and those that it needs.
std::vector<const proto::Stage*> stagesInOrder(const Document& document, std::string_view lastId = {});

} // namespace millrace
