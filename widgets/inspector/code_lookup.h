#pragma once

#include <QList>
#include <QStringList>
#include <optional>

namespace millrace {

/// A name that can be written at some place in the code.
struct CodeName {
  QString name;
  /// Absent for what is not called.
  std::optional<QStringList> parameters;
  QString help;

  /// Such as "resize(images, size)".
  QString signature() const { return parameters ? name + '(' + parameters->join(", ") + ')' : name; }
};

struct Completions {
  /// What has been typed of the name.
  QString prefix;
  /// Those that start with the prefix come first, then those that contain it.
  QList<CodeName> names;
};

struct OpenCall {
  CodeName function;
  /// The parameter that is being written, or -1.
  qsizetype parameter = -1;
};

/// What the library, the definitions and the code itself offer at `position`. The code need not parse. Nothing is
/// offered in strings and comments.
Completions completionsAt(const QString& code, qsizetype position, const QString& definitions);
/// The innermost call around `position`, if its function is known.
std::optional<OpenCall> openCallAt(const QString& code, qsizetype position, const QString& definitions);
/// What the dotted name that ends at `position` stands for.
std::optional<CodeName> nameEndingAt(const QString& code, qsizetype position, const QString& definitions);

} // namespace millrace
