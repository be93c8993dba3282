#pragma once

#include "core/base/ids.h"

#include <vector>

class QWidget;

namespace pitwall {

class Session;

/// Opens a dialog with what differs between two jobs, and the diff of their code.
void showComparison(Session& session, const std::vector<JobId>& pair, QWidget* parent);

} // namespace pitwall
