#pragma once

#include "engine/runtime/iterator.h"

namespace millrace {

/// Counts the passes over a random stage. Both sides of `zip(d, d)` advance it, as in TensorFlow.
struct PassCounter final : DatasetState {
  void transfer(StateArchive& archive) override {
    passes = archive.exchange(passes.load());
    archive(substituteSeed);
  }

  std::atomic<std::uint64_t> passes = 0;
  std::uint64_t substituteSeed = freshSeed();
};

/// The random words of one pass of a stage with a `seed` argument, exactly as TensorFlow draws them.
class PassStream {
public:
  PassStream(const Dataset& dataset, PassCounter& counter, bool changesEachPass)
      : key_(dataset.tensor("seed").integerAt(0)), counter_(dataset.tensor("seed").integerAt(1)) {
    if (key_ == 0 && counter_ == 0) {
      key_ = counter.substituteSeed;
    }
    if (changesEachPass) {
      PhiloxStream seeds(key_, counter_);
      seeds.seek(2 * counter.passes++);
      key_ = seeds.next();
      counter_ = seeds.next();
    }
    stream_ = {key_, counter_};
  }

  std::uint32_t next() { return stream_.next(); }
  void transfer(StateArchive& archive) {
    archive(key_, counter_);
    const std::uint64_t used = archive.exchange(stream_.wordsUsed());
    stream_ = {key_, counter_};
    stream_.seek(used);
  }

private:
  std::uint64_t key_;
  std::uint64_t counter_;
  PhiloxStream stream_;
};

} // namespace millrace
