#pragma once

#include "core/targets/cluster/driver.h"

#include <functional>

namespace pitwall {

/// Puts one of ssh's questions to the user: a password, a code, or whether to trust a host key. Nothing declines.
using Prompter = std::function<std::optional<std::string>(const std::string& question)>;

/// Whether the answer may be shown as it is typed.
bool isOpenQuestion(std::string_view question);

/// Opens the connection that the engine then shares. Answers go to ssh alone, and are not kept.
void signIn(const ClusterDriver::Context& context, const Prompter& prompter);

/// What ssh runs to ask a question. It prints the answer that it gets from `signIn`, and returns the exit status.
int relayQuestion(const std::string& question);

} // namespace pitwall
