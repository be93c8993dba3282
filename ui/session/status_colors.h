#pragma once

// Which of the theme's colours stands for what.

#include "core/model/device.h"
#include "core/model/event.h"

#include <QColor>

namespace pitwall {

/// The same everywhere that the job appears. A sweep's jobs share one.
QColor colorOf(const Job& job);
QColor colorOf(JobState state);
QColor colorOf(Health health);
QColor colorOf(Severity severity);

} // namespace pitwall
