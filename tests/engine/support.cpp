#include "tests/engine/support.h"

#include <QCoreApplication>
#include <map>

namespace millrace {
namespace {

std::map<std::string, std::function<std::unique_ptr<QObject>()>>& suites() {
  static std::map<std::string, std::function<std::unique_ptr<QObject>()>> all;
  return all;
}

} // namespace

bool addSuite(const char* name, std::function<std::unique_ptr<QObject>()> make) {
  return suites().emplace(name, std::move(make)).second;
}

Outcomes drain(Run& run, std::size_t most) {
  Outcomes outcomes;
  for (Element element; outcomes.size() < most;) {
    try {
      if (!run.next(element)) {
        break;
      }
      outcomes.push_back(run.dataset().spec().fits(element) ? elementJson(run.dataset().spec(), element, run)
                                                            : "misfit");
    } catch (const Error& error) {
      outcomes.push_back("error: " + error.describe());
      if (error.code == ErrorCode::Cancelled) {
        break;
      }
    }
  }
  return outcomes;
}

Outcomes Workspace::run(const Plan& plan) {
  Run pass(plan, environment);
  return drain(pass);
}

void Workspace::write(const std::string& name, std::string_view content) const {
  std::filesystem::create_directories(path(name).parent_path());
  writeFileAtomically(path(name), content);
}

void Workspace::writeRecords(const std::string& name, const std::vector<std::string>& records,
                             const RecordOptions& options) const {
  RecordWriter writer(path(name), options);
  for (const std::string& record : records) {
    writer.write(record);
  }
  writer.commit();
}

std::string failureOf(const std::function<void()>& action) {
  try {
    action();
    return "";
  } catch (const Error& error) {
    return error.describe();
  }
}

} // namespace millrace

int main(int argc, char** argv) {
  const QCoreApplication application(argc, argv);
  const auto suite = millrace::suites().find(argc > 1 ? argv[1] : "");
  if (suite == millrace::suites().end()) {
    for (const auto& [name, make] : millrace::suites()) {
      qInfo("usage: engine_tests %s [Qt Test options]", name.c_str());
    }
    return 2;
  }
  return QTest::qExec(suite->second().get(), argc - 1, argv + 1);
}
