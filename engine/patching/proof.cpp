#include "engine/patching/proof.h"

#include "engine/core/error.h"
#include "engine/tuning/candidates.h"
#include <nlohmann/json.hpp>

namespace millrace {

namespace {

using Reading = nlohmann::json;

/// A part is null where the original itself gives another on each reading, a hash, or the sums of its floats.
bool isSamePart(const Reading& was, const Reading& is) {
  constexpr double tolerance = 1e-5;
  if (was.is_null() || is.is_null() || was.is_string() || is.is_string()) {
    return was.is_null() || was == is;
  }
  return was.at("shape") == is.at("shape") && was.at("odd") == is.at("odd") &&
         std::abs(was.at("sum").get<double>() - is.at("sum").get<double>()) <=
             tolerance * (1 + was.at("scale").get<double>());
}

struct Proof {
  void add(const std::string& name, const Reading& was, const Reading& is, Fidelity fidelity) {
    for (const char* fact : {"spec", "cardinality"}) {
      if (was.at(fact) != is.at(fact)) {
        invalid("with the patch, the {} of {} would change from {} to {}", fact, name, was.at(fact).dump(),
                is.at(fact).dump());
      }
    }
    const std::size_t both = std::min(was.at("epochs").size(), is.at("epochs").size());
    const auto repeats = static_cast<double>(was.at("repeats").get<std::int64_t>());
    for (std::size_t epoch = 0; epoch < both; ++epoch) {
      const Reading& old = was.at("epochs")[epoch];
      const Reading& now = is.at("epochs")[epoch];
      const bool areWhole = old.at("is_whole") && now.at("is_whole");
      if (areWhole && old.at("count") != now.at("count") && !was.at("count_varies")) {
        invalid("with the patch, {} would have {} elements instead of {}", name, now.at("count").dump(),
                old.at("count").dump());
      }
      if (fidelity == Fidelity::Exact) {
        compareElements(name, epoch, old.at("elements"), now.at("elements"));
      }
      // An epoch that was cut short is timed by the element, and the last stands for all that follow.
      const double weight =
          (epoch + 1 < both ? 1 : std::max(repeats - static_cast<double>(epoch), 1.0)) * old.at("count").get<double>();
      for (std::size_t side = 0; side < 2; ++side) {
        const Reading& read = side == 0 ? old : now;
        seconds.at(side) += weight * read.at("seconds").get<double>() / std::max(read.at("count").get<double>(), 1.0);
        cpuSeconds.at(side) +=
            weight * read.at("cpu_seconds").get<double>() / std::max(read.at("count").get<double>(), 1.0);
      }
    }
    isCutShort = isCutShort || both < 2;
  }

  void compareElements(const std::string& name, std::size_t epoch, const Reading& old, const Reading& now) {
    for (std::size_t i = 0; i < std::min(old.size(), now.size()); ++i, ++compared) {
      hasRandomParts =
          hasRandomParts || std::ranges::any_of(old[i], [](const Reading& part) { return part.is_null(); });
      if (!std::equal(old[i].begin(), old[i].end(), now[i].begin(), now[i].end(), isSamePart)) {
        invalid("with the patch, element {} of {} would differ in epoch {}", i, name, epoch + 1);
      }
    }
  }

  double gain() const { return seconds[0] / seconds[1]; }

  std::array<double, 2> seconds = {};
  std::array<double, 2> cpuSeconds = {};
  std::int64_t compared = 0;
  bool hasRandomParts = false;
  /// A first epoch did not end in time, so no cache was read.
  bool isCutShort = false;
};

} // namespace

std::string provePatch(const PatchedProgram& program, const Document& built, Fidelity fidelity, bool mustGain) {
  const std::vector<std::string> flags = {"--proof", "--epochs",
                                          std::to_string(std::max<std::int64_t>(built.training().epochs(), 1))};
  const bool caches = std::ranges::count(built.stages(), "cache", &proto::Stage::op) >
                      std::ranges::count(program.original().stages(), "cache", &proto::Stage::op);
  constexpr int mostTries = 2;
  for (int tries = 1;; ++tries) {
    const Reading was = Reading::parse(program.run({}, flags, ScratchDirectory())).at("proof");
    const Reading is = Reading::parse(program.run(program.filesOf(built), flags, ScratchDirectory())).at("proof");
    Proof proof;
    for (const auto& [name, reading] : was.items()) {
      if (!is.contains(name)) {
        invalid("with the patch, the program would lack its dataset {}", name);
      }
      proof.add(name, reading, is.at(name), fidelity);
    }
    const double cpuShare = proof.cpuSeconds[1] / proof.cpuSeconds[0];
    if (!mustGain || proof.gain() > 1.02 || cpuShare < 0.92 || (caches && proof.isCutShort && proof.gain() > 0.85)) {
      return fmt::format(
          "Your own program, run without and with the patch: {}{}, and it is {}{}, with {:.0f}% of the CPU time.",
          fidelity == Fidelity::Exact ? fmt::format("{} elements of its first epochs are the same", proof.compared)
                                      : "the same types and counts",
          proof.hasRandomParts ? " but for their random parts" : "", gainPhrase(proof.gain()),
          caches && proof.isCutShort ? " before its cache is full" : "", 100 * cpuShare);
    }
    if (tries == mostTries) {
      fail(ErrorCode::FailedPrecondition, "with the patch your own program is only {}, so none was written",
           gainPhrase(proof.gain()));
    }
  }
}

} // namespace millrace
