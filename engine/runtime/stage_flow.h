#pragma once

#include <cstdint>
#include <string_view>

namespace millrace {

/// What a stage does to the number of elements.
enum class Count : std::uint8_t {
  /// A source.
  Makes,
  Keeps,
  /// Leaves some out, and reads on to the end.
  Drops,
  /// Ends early.
  Cuts,
  /// Stacks several into one batch.
  Gathers,
  /// Collects several into a dataset.
  Groups,
  /// Gives the rows of each batch.
  Splits,
  /// Makes batches of other sizes.
  Regathers,
  /// Gives any number for each: the records of a file, or the elements of a function's dataset.
  Expands,
  Repeats,
  /// One from each input together, until the shortest ends.
  Pairs,
  /// All of each input, in turn.
  Chains,
  /// From the input that its last input names.
  Chooses,
  /// Only the stages that it is made of can tell.
  Any,
};

enum class Order : std::uint8_t {
  Keeps,
  /// By a rule that is the same on every pass.
  Mixes,
  Shuffles,
};

enum class Buffering : std::uint8_t {
  /// It reads only what its next element needs.
  None,
  /// It works ahead of its consumer, on a thread of its own.
  Ahead,
  /// It holds elements that it has read, to choose among them or compare with them.
  Some,
  /// It keeps a whole pass, and later passes do not read its input.
  All,
};

/// What a stage does with the elements that it gives.
enum class Handling : std::uint8_t {
  /// Hands them on unseen, so a map gives the same on either side of it.
  Passes,
  /// Hands them on unchanged, but it matters what they are: it tests, weighs, stores or sends them.
  Inspects,
  Changes,
};

/// A fact without a default: leaving it out does not compile.
template <class T> class Stated {
public:
  constexpr Stated(T value) : value_(value) {}
  constexpr operator T() const { return value_; }

private:
  T value_;
};

/// All that checks, rewrites and estimates know of a stage. The contract suite holds each fact against a run.
struct StageFlow {
  Stated<Count> count;
  Stated<Handling> handling;
  /// The argument with its size: the rows of a batch, or the count at which it cuts. Empty if none says so.
  std::string_view sizeArgument;
  Order order = Order::Keeps;
  Buffering buffering = Buffering::None;
  /// From its input in another order it gives other elements, and not only the same in another order.
  bool dependsOnPosition = false;
  /// It takes a seed of its own. The draws in its functions do not count.
  bool draws = false;
  /// It can fail although its input and its functions do not.
  bool canFail = false;
  bool dropsErrors = false;
};

} // namespace millrace
