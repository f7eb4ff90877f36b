#pragma once

#include <QObject>
#include <QTest>
#include <functional>
#include <map>
#include <memory>

namespace millrace {

inline std::map<std::string, std::function<std::unique_ptr<QObject>()>>& allSuites() {
  static std::map<std::string, std::function<std::unique_ptr<QObject>()>> all;
  return all;
}

/// Adds a suite to the test program. CTest runs NAME for each file NAME_test.cpp.
template <class Suite> bool addSuite(const char* name) {
  return allSuites().emplace(name, [] { return std::make_unique<Suite>(); }).second;
}

/// The first argument names the suite; Qt Test reads the rest.
inline int runNamedSuite(int argc, char** argv) {
  const auto suite = allSuites().find(argc > 1 ? argv[1] : "");
  if (suite == allSuites().end()) {
    for (const auto& [name, make] : allSuites()) {
      qInfo("usage: %s %s [Qt Test options]", argv[0], name.c_str());
    }
    return 2;
  }
  return QTest::qExec(suite->second().get(), argc - 1, argv + 1);
}

} // namespace millrace
