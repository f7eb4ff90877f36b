#include "tests/engine/support.h"

#include <QCoreApplication>

namespace millrace {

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
  return millrace::runNamedSuite(argc, argv);
}
