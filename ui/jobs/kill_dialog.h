#pragma once

#include "core/base/ids.h"
#include "core/protocol/job_messages.h"

#include <QDialog>

namespace pitwall {

class Session;

/// Asks before killing, and says what will be killed. It deletes itself when it closes.
class KillDialog : public QDialog {
    Q_OBJECT
public:
    /// It describes `jobs` and kills `ids`, which may name their sweeps.
    KillDialog(Session& session, const std::vector<JobId>& jobs, const Selection& ids, QWidget* parent);
};

} // namespace pitwall
