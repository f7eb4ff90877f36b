#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace millrace {

constexpr std::string_view serviceOp = "service";
/// The members of tf.data.experimental.service.ShardingPolicy.
const std::vector<std::string>& servicePolicyNames();
/// The member that a `processing_mode` stands for, which may be one of the two older strings.
std::string servicePolicyOf(std::string_view processingMode);

} // namespace millrace
