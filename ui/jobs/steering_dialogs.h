#pragma once

// The small dialogs by which jobs are changed.

#include "core/protocol/job_messages.h"

#include <functional>

class QWidget;

namespace pitwall {

class Session;

/// `job` is one of those that `ids` name, and gives the values to start from.
void askForAnnotations(Session& session, const Selection& ids, const Job& job, QWidget* parent);

/// What can still change once a job or a sweep has started.
void askForLimits(Session& session, const Selection& ids, const Job& job, QWidget* parent);

void askToRequeue(Session& session, const Selection& ids, QWidget* parent);

/// `open` gets an address with that port, as the job itself would print it.
void askForPort(const Job& job, QWidget* parent, std::function<void(const std::string&)> open);

} // namespace pitwall
