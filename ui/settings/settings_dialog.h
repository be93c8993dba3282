#pragma once

#include <QDialog>

namespace pitwall {

class Session;
class Theme;

/// The theme, how much of this machine jobs may use, and how it is watched. It deletes itself when it closes.
class SettingsDialog : public QDialog {
    Q_OBJECT
public:
    SettingsDialog(Session& session, Theme& theme, QWidget* parent);
};

} // namespace pitwall
