#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace millrace {

/// A change to a text file after which TensorFlow reads it as its author meant.
struct TextRepair {
  enum class Kind : std::uint8_t { ByteOrderMark, BlankLines };

  /// As the pipeline spells it.
  std::string path;
  Kind kind = Kind::ByteOrderMark;
};

/// The repair that a reader's warning asks for, if any.
std::optional<TextRepair> repairForWarning(std::string_view warning);
/// Rewrites the file atomically. Every other byte stays, and so do blank lines inside quotes.
void repairTextFile(const std::filesystem::path& file, TextRepair::Kind kind);

} // namespace millrace
