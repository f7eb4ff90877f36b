#pragma once

#include "engine/profile/profile.h"

namespace millrace {

/// Builds a profile from counters that a test sets by hand, a second at a time.
class RecordedRun {
public:
  /// Each stage reads the next, on a thread of its own.
  RecordedRun(const std::vector<std::pair<std::string, Counters::Role>>& lastStageFirst, int cores = 2)
      : profile_{.state = Profile::State::Finished, .cores = cores, .poolThreads = cores} {
    const Counters* parent = nullptr;
    for (const auto& [name, role] : lastStageFirst) {
      Counters& node = tree_.nodeFor(
          std::make_shared<StageIdentity>(StageIdentity{name, name, name.substr(0, name.find('_'))}), parent, true);
      node.role = role;
      node.parallelism = role == Counters::Role::Synchronous ? 0 : 1;
      parent = nodes_[name] = &node;
    }
  }

  Counters& operator[](const std::string& name) { return *nodes_.at(name); }
  Recording& recording() { return profile_.recording; }
  void endSecond(std::int64_t elements, double stepSeconds = 0) {
    now_ = {now_.seconds + 1, now_.elements + elements, 0,
            now_.steppingSeconds + static_cast<double>(elements) * stepSeconds, stepSeconds};
    profile_.recording.addSample(tree_, now_);
  }
  const Profile& profile() {
    analyse(profile_);
    return profile_;
  }

private:
  CounterTree tree_;
  std::map<std::string, Counters*> nodes_;
  RunSample now_;
  Profile profile_;
};

constexpr std::int64_t millisecond = 1'000'000;

} // namespace millrace
