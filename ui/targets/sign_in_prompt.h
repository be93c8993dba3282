#pragma once

#include "core/targets/cluster/sign_in.h"

class QWidget;

namespace pitwall {

/// Puts ssh's questions in a dialog over `parent`. Call what it returns from a worker's thread, which waits there until
/// the user answers or `stop` is asked for. `parent` must outlive that thread's work.
Prompter promptOver(QWidget* parent, std::stop_token stop);

} // namespace pitwall
