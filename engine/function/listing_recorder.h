#pragma once

#include "engine/function/listing.h"

namespace millrace {

/// Takes down the listing of a function while it is traced. It serves its thread while it lives.
class ListingRecorder {
public:
  explicit ListingRecorder(const Value& element);
  ListingRecorder(const ListingRecorder&) = delete;
  ListingRecorder& operator=(const ListingRecorder&) = delete;
  ~ListingRecorder();
  /// Null if there is none, and within a call that is being taken down.
  static ListingRecorder* current();

  /// Makes the call.
  Value record(const FunctionDescriptor& function, const Arguments& arguments, const std::function<Value()>& call);
  /// Traces one side of a condition.
  std::vector<Value> inBranch(const std::function<std::vector<Value>()>& branch);
  void noteChoice(const Operand& condition, const Value& whenTrue, const Value& whenFalse, const Value& result);
  void noteExpression(const SourceSpan& span, const Value& value);
  void noteVariable(const std::string& name, const Value& value);
  void noteGlobal(const std::string& name, const Value& value);
  void noteAttribute(const Value& object, const std::string& name, const Value& value);

  std::shared_ptr<const Listing> finish(const Value& result);

private:
  void addCall(Term call, const Arguments& arguments, const Value& result);
  std::shared_ptr<Term> add(Term term, const Value& value);
  TermPtr termOf(const Value& value);
  TermPtr containerTerm(Term::Kind kind, const std::vector<Value>& items, const Value& value);
  void refuse(std::string reason);

  Listing listing_;
  /// The values are held so that no other object takes their address.
  std::map<const Object*, std::pair<Value, std::shared_ptr<Term>>> made_;
  std::map<const Object*, std::pair<Value, std::string>> globals_;
  std::shared_ptr<Term> lastCall_;
  Value lastResult_;
  bool isInBranch_ = false;
  ListingRecorder* previous_;
};

} // namespace millrace
