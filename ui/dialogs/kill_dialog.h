#pragma once

#include "core/model/ids.h"

#include <QDialog>

namespace pitwall {

class Session;

/// Asks before killing, and says what will be killed. It deletes itself when it closes.
class KillDialog : public QDialog {
    Q_OBJECT
public:
    KillDialog(Session& session, const std::vector<JobId>& jobs, QWidget* parent);
};

} // namespace pitwall
