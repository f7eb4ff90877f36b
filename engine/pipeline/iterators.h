#pragma once

#include "engine/pipeline/run.h"

namespace millrace {

/// One value for each part of an element, in flat order, with the tuples and dicts around them.
template <class T> struct Nested {
  Structure structure;
  std::vector<T> leaves;
};

/// A handle on a position in a pipeline. Copies share the position. Any thread may call any method.
class DatasetIterator {
public:
  /// Starts, or starts again, from the first element, ending any call of `getNext` that is waiting. FailedPrecondition
  /// for a one-shot iterator.
  void initialize();
  /// OutOfRange at the end. An element's error does not end the pass.
  Element getNext();
  /// The same, with false at the end. The storage of `out` is reused.
  bool next(Element& out);
  /// The elements, failed ones included, read since the start of the pass.
  std::int64_t position() const;
  const ElementSpec& elementSpec() const;
  /// Calls `visit` with the run, which stays as it is meanwhile: for its counters, or to read a nested dataset.
  void withRun(const std::function<void(Run&)>& visit);

  /// Writes the position, with buffered and in-flight elements, leaving any old file whole on failure.
  void saveCheckpoint(const std::filesystem::path& path);
  /// Continues from a saved position, and counts as initializing. On failure the iterator stays where it was.
  void restoreCheckpoint(const std::filesystem::path& path);

private:
  struct Source;
  struct Cursor;
  friend DatasetIterator makeOneShotIterator(std::shared_ptr<const Plan> plan, std::shared_ptr<Environment> environment,
                                             const RunRequest& request);
  friend DatasetIterator makeInitializableIterator(std::shared_ptr<const Plan> plan,
                                                   std::shared_ptr<Environment> environment,
                                                   const std::string& sharedName, const RunRequest& request);

  DatasetIterator(std::shared_ptr<const Source> source, std::shared_ptr<Cursor> cursor)
      : source_(std::move(source)), cursor_(std::move(cursor)) {}
  Run& currentRun();

  std::shared_ptr<const Source> source_;
  std::shared_ptr<Cursor> cursor_;
};

/// Starts by itself at the first read, and cannot start again.
DatasetIterator makeOneShotIterator(std::shared_ptr<const Plan> plan, std::shared_ptr<Environment> environment,
                                    const RunRequest& request = {});
/// Reading is FailedPrecondition until `initialize`. Iterators with one non-empty `sharedName` share a position, for as
/// long as any of them lives, and read the plan of the one initialized last; their types and shapes must agree.
DatasetIterator makeInitializableIterator(std::shared_ptr<const Plan> plan, std::shared_ptr<Environment> environment,
                                          const std::string& sharedName = {}, const RunRequest& request = {});

inline const ElementSpec& specOf(const Dataset& dataset) { return dataset.spec(); }
inline const ElementSpec& specOf(const DatasetIterator& iterator) { return iterator.elementSpec(); }

template <class T, class Describe> Nested<T> describeLeaves(const ElementSpec& spec, Describe describe) {
  Nested<T> result{spec.structure};
  for (const LeafSpec& leaf : spec.leaves) {
    result.leaves.push_back(std::invoke(describe, leaf));
  }
  return result;
}

/// Each takes a Dataset or a DatasetIterator. A sparse or ragged part has the type of its values and its dense shape.
Nested<DType> getOutputTypes(const auto& source) { return describeLeaves<DType>(specOf(source), &LeafSpec::dtype); }
Nested<Shape> getOutputShapes(const auto& source) { return describeLeaves<Shape>(specOf(source), &LeafSpec::shape); }
/// "Tensor", "SparseTensor", "RaggedTensor" or "Dataset".
Nested<std::string_view> getOutputClasses(const auto& source) {
  return describeLeaves<std::string_view>(specOf(source), &LeafSpec::className);
}

} // namespace millrace
