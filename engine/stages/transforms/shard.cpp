#include "engine/stages/stages.h"

namespace millrace {

namespace {

constexpr std::int64_t shardHint = -1;

class ShardIterator final : public UnaryIterator {
public:
  using UnaryIterator::UnaryIterator;

private:
  bool produce(Element& out) override {
    if (shards_ == shardHint) {
      if (std::exchange(position_, 1) == 1) {
        return false;
      }
      fail(ErrorCode::FailedPrecondition, "SHARD_HINT must be replaced by auto-sharding with the HINT policy");
    }
    if (position_ == 0 && dataset().has("must_cover")) {
      return readFirstRound(out);
    }
    while (input().next(out)) {
      if (position_++ % shards_ == index_) {
        return true;
      }
    }
    return false;
  }
  /// With too few items TensorFlow silently gives the last workers nothing. Here every worker fails.
  bool readFirstRound(Element& out) {
    for (Element other; position_ < shards_; ++position_) {
      if (input().next(position_ == index_ ? out : other)) {
        continue;
      }
      if (position_ == 0) {
        return false;
      }
      invalid("{} {} cannot be shared among {} workers, so some would get none; write more files, or use fewer workers",
              std::exchange(position_, shards_), dataset().text("must_cover"), shards_);
    }
    return true;
  }
  void transferFields(StateArchive& archive) override { archive(position_); }

  const std::int64_t shards_ = dataset().integer("num_shards");
  const std::int64_t index_ = dataset().integer("index");
  std::int64_t position_ = 0;
};

std::int64_t shardCardinality(const Dataset& dataset) {
  const std::int64_t shards = dataset.integer("num_shards");
  const std::int64_t index = dataset.integer("index");
  const std::int64_t count = inputCardinality(dataset);
  if (shards == shardHint) {
    return unknownCardinality;
  }
  if (shards < 1 || index < 0 || index >= shards) {
    refuseArgument(
        "index", fmt::format("must be from 0 to num_shards - 1, but index is {} and num_shards is {}", index, shards));
  }
  return count < 0 ? count : count / shards + (index < count % shards ? 1 : 0);
}

} // namespace

StageDescriptor shardStage() {
  return {.op = "shard",
          .title = "Shard",
          .category = StageCategory::GroupAndOrder,
          .help = "Keeps every n-th element, for one worker of several.",
          .parameters = {inputParameter(),
                         {.name = "num_shards",
                          .type = ParameterType::Integer,
                          .help = "The number of workers.",
                          .initialText = "2"},
                         {.name = "index",
                          .type = ParameterType::Integer,
                          .help = "This worker, counting from 0.",
                          .initialText = "0"}},
          .flow = {.count = Count::Drops, .handling = Handling::Passes, .dependsOnPosition = true},
          .rawOps = "ShardDataset",
          .traits = {.passesShardSearch = true, .passesSlackSearch = true},
          .define = sameAsInput,
          .cardinality = shardCardinality,
          .iterate = iterateWith<ShardIterator>};
}

} // namespace millrace
