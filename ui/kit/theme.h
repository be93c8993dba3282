#pragma once

#include <QColor>
#include <QFont>
#include <QList>
#include <QObject>

#include <array>
#include <optional>
#include <string_view>

class QDBusVariant;

namespace pitwall {

enum class ThemeChoice { System, Light, Dark };

constexpr auto enumNames(ThemeChoice) {
    return std::to_array<std::string_view>({"system", "light", "dark"});
}

/// The named colours of the theme in force. Read them when painting, as they change with it.
struct Colors {
    QColor window, panel, card, well, border, text, muted, accent, onAccent, selection, good, warning, bad, idle;
    QList<QColor> jobs;
    QList<QColor> terminal;

    QColor disabled() const { return {muted.red(), muted.green(), muted.blue(), 128}; }
};

const Colors& colors();
/// The application's font, scaled.
QFont textFont(double scale = 1, QFont::Weight weight = QFont::Normal);
QFont codeFont(double scale = 0.92);

/// Styles the whole application, and follows the desktop's colour scheme unless told otherwise.
class Theme : public QObject {
    Q_OBJECT
public:
    explicit Theme(ThemeChoice choice);

    ThemeChoice choice() const { return m_choice; }
    void setChoice(ThemeChoice choice);
    /// Call it once the window is built: with a style sheet in force, every widget is styled anew for each parent
    /// that it gains.
    void styleWidgets() const;

private slots:
    void desktopSettingChanged(const QString& group, const QString& key, const QDBusVariant& value);

private:
    void askDesktop();
    void apply();

    ThemeChoice m_choice;
    bool m_desktopIsDark;
    std::optional<bool> m_appliedDark;
    QString m_styleSheet;
};

} // namespace pitwall
