#pragma once

#include "core/protocol/job_messages.h"

#include <QWidget>

namespace pitwall {

class Session;

/// Asks before killing, and says what will be killed: the `active` and `waiting` jobs, if there are any. `ids` name
/// those, or their sweeps.
void askToKill(Session& session, const std::vector<JobId>& active, const std::vector<JobId>& waiting,
               const Selection& ids, QWidget* parent);

} // namespace pitwall
