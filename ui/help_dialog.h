#pragma once

#include <QDialog>

namespace pitwall {

class Session;

/// What `pitwall doctor` finds, and the keyboard's shortcuts. It deletes itself when it closes.
class HelpDialog : public QDialog {
    Q_OBJECT
public:
    HelpDialog(Session& session, QWidget* parent);
};

} // namespace pitwall
