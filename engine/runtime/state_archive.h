#pragma once

#include "engine/core/philox.h"
#include "engine/formats/wire.h"
#include "engine/runtime/run_context.h"
#include <deque>
#include <exception>

namespace millrace {

/// Saves or restores iterator state. One `transfer` method per iterator does both, so the two cannot drift apart.
class StateArchive {
public:
  /// For saving.
  explicit StateArchive(const RunContext& run) : run_(run) {}
  /// For restoring from `bytes`, which must outlive the archive.
  StateArchive(const RunContext& run, std::string_view bytes)
      : run_(run), reader_(std::in_place, bytes, "checkpoint") {}

  StateArchive(const StateArchive&) = delete;
  StateArchive& operator=(const StateArchive&) = delete;
  ~StateArchive() {
    for (const auto& action : finishers_) {
      action();
    }
  }

  /// Background work stays paused until the archive is destroyed, so that all that it holds is of one moment.
  void whenFinished(std::function<void()> action) { finishers_.push_back(std::move(action)); }
  const RunContext& run() const { return run_; }
  bool isRestoring() const { return reader_.has_value(); }
  const std::string& bytes() const { return bytes_; }
  template <class... Fields> void operator()(Fields&... fields) { (transfer(fields), ...); }
  /// Saves `value`, or gives the value that was saved.
  template <class T> T exchange(T value) {
    transfer(value);
    return value;
  }
  /// For a number from the user, which may be any. Other signed numbers are counters, and must have room to count on.
  void transferUnbounded(std::int64_t& value) { value = static_cast<std::int64_t>(exchange<std::uint64_t>(value)); }
  /// For what stages will take to be of `spec`.
  void transferFitting(Element& element, const ElementSpec& spec);
  void transferFitting(std::deque<Element>& elements, const ElementSpec& spec);
  DatasetPtr exchangeFitting(DatasetPtr dataset, const ElementSpec& spec);
  /// The same for a number of items, which cannot exceed the bytes that are left.
  std::size_t exchangeCount(std::size_t count);
  /// Fails as a damaged checkpoint unless restored state is consistent.
  void require(bool holds) const {
    if (!holds && reader_) {
      reader_->malformed();
    }
  }

private:
  template <class T>
    requires std::is_integral_v<T> || std::is_enum_v<T>
  void transfer(T& value) {
    if (reader_) {
      value = static_cast<T>(reader_->varint());
      if constexpr (std::is_same_v<T, std::int64_t>) {
        require(value > -(std::int64_t{1} << 62) && value < std::int64_t{1} << 62);
      }
    } else {
      appendVarint(bytes_, static_cast<std::uint64_t>(value));
    }
  }
  template <class Container>
    requires requires(Container items) { items.resize(0); }
  void transfer(Container& items) {
    const std::size_t count = exchangeCount(items.size());
    if (reader_) {
      items.clear();
    }
    for (std::size_t i = 0; i < count; ++i) {
      transfer(reader_ ? items.emplace_back() : items[i]);
    }
  }
  void transfer(std::string& text);
  void transfer(const std::string*& interned);
  void transfer(Origin& origin);
  void transfer(Tensor& tensor);
  void transfer(Element& element);
  void transfer(DatasetPtr& dataset);
  void transfer(std::exception_ptr& error);
  void transferVariant(Tensor& tensor);

  const RunContext& run_;
  std::string bytes_;
  std::optional<WireReader> reader_;
  std::vector<std::function<void()>> finishers_;
};

} // namespace millrace
