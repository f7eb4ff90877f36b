#pragma once

#include "engine/function/listing.h"

namespace millrace {

/// Python that has been printed.
struct Phrase {
  std::string text;
  /// It needs brackets beside an operator, or before a dot.
  bool isLoose = false;
};

/// What stands for operand `index` in a term's code.
inline std::string holeFor(std::size_t index) { return fmt::format("_{}_", index); }
Phrase fillHoles(std::string_view code, const std::function<Phrase(std::size_t)>& operand);
/// Its name if it has one, else its literal.
Phrase phraseOfConstant(const Term& term, std::string_view comma = ", ");
/// The operand of each hole, in order, with repeats.
std::vector<std::size_t> holesIn(std::string_view code);

/// The call as users write it: an operator, an index, a method or a function. The last arguments are named by
/// `keywords`.
std::string callCode(const FunctionDescriptor& function, const std::vector<std::string>& arguments,
                     const std::vector<std::string>& keywords);
/// Of a call or of code, with holes.
std::string codeOf(const Term& term);

/// Fails with Unimplemented for what has no literal, such as a lookup table or a large tensor.
std::string pythonLiteral(const Value& value, std::string_view comma = ", ");
/// Such as `[None, 28, 28]`, with `unknown` for each unknown dimension.
std::string shapeLiteral(const Shape& shape, std::string_view unknown = "None");
/// The items as a tuple or, if one is a slice, as the bare index that it must be.
std::string tupleCode(const std::vector<std::string>& items, bool hasSlice, std::string_view comma);
std::string sliceCode(const std::vector<std::string>& bounds);

} // namespace millrace
