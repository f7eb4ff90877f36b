#pragma once

#include <string>

namespace millrace {

/// The manual's page of stages and functions, in Markdown, made from their descriptors.
std::string referencePage();

} // namespace millrace
