#pragma once

#include "app/desktop/workspace/background_job.h"
#include "app/desktop/workspace/open_document.h"
#include "engine/options/option_fields.h"
#include <QLabel>

namespace millrace {

/// Merges a file into the document's Options or RunOptions, and saves them to one.
class ConfigFileBar : public QFrame {
public:
  /// `holder` is the document's field that holds the configuration.
  ConfigFileBar(OpenDocument& document, const google::protobuf::FieldDescriptor& holder);

private:
  const google::protobuf::Message& config() const;
  void chooseAndLoad();
  void offerMerge(const google::protobuf::Message& loaded, const QString& fileName);
  void merge(const google::protobuf::Message& loaded, const QString& fileName, const std::vector<FieldPath>& kept);
  void chooseAndSave();
  /// The unknown fields, which have no row in the form, follow `news`.
  void showStatus(const QString& news);

  OpenDocument* document_;
  const google::protobuf::FieldDescriptor* holder_;
  QString typeName_;
  QLabel* status_;
  BackgroundJob loading_;
};

} // namespace millrace
