#include "ui/kit/theme.h"

#include <QApplication>
#include <QDBusConnection>
#include <QDBusMessage>
#include <QDBusPendingReply>
#include <QDir>
#include <QFile>
#include <QFontDatabase>
#include <QIcon>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QPalette>
#include <algorithm>
#include <utility>

// The resources are in a static library, so they must be named for the linker to keep them.
static void loadResources() {
    Q_INIT_RESOURCE(pitwall);
}

namespace pitwall {
namespace {

// Qt 6.4 does not report the colour scheme, so the desktop portal is asked.
constexpr const char* portalService = "org.freedesktop.portal.Desktop";
constexpr const char* portalPath = "/org/freedesktop/portal/desktop";
constexpr const char* portalInterface = "org.freedesktop.portal.Settings";
constexpr const char* appearanceGroup = "org.freedesktop.appearance";
constexpr const char* schemeKey = "color-scheme";
constexpr unsigned prefersDark = 1;

Colors& currentColors() {
    static Colors current;
    return current;
}

QByteArray resource(const QString& path) {
    QFile file(path);
    return file.open(QIODevice::ReadOnly) ? file.readAll() : QByteArray();
}

Colors colorsFrom(const QJsonObject& theme) {
    const auto one = [&](const char* name) { return QColor(theme[name].toString()); };
    const auto list = [&](const char* name) {
        QList<QColor> all;
        for (const auto entry : theme[name].toArray())
            all.append(QColor(entry.toString()));
        return all;
    };
    return {one("window"), one("panel"),  one("card"),     one("well"),      one("border"), one("text"),
            one("muted"),  one("accent"), one("onAccent"), one("selection"), one("good"),   one("warning"),
            one("bad"),    one("idle"),   list("jobs"),    list("terminal")};
}

QPalette paletteFrom(const Colors& theme) {
    QPalette palette(theme.card, theme.window);
    for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText}) {
        palette.setColor(role, theme.text);
        palette.setColor(QPalette::Disabled, role, theme.muted);
    }
    palette.setColor(QPalette::Base, theme.well);
    palette.setColor(QPalette::PlaceholderText, theme.muted);
    palette.setColor(QPalette::Highlight, theme.accent);
    palette.setColor(QPalette::HighlightedText, theme.onAccent);
    palette.setColor(QPalette::Link, theme.accent);
    return palette;
}

} // namespace

const Colors& colors() {
    return currentColors();
}

QFont textFont(double scale, QFont::Weight weight) {
    QFont font = QApplication::font();
    font.setPointSizeF(font.pointSizeF() * scale);
    font.setWeight(weight);
    return font;
}

QFont codeFont(double scale) {
    QFont font = QFontDatabase::systemFont(QFontDatabase::FixedFont);
    font.setFamilies({font.family(), "DejaVu Sans Mono"});
    font.setPointSizeF(QApplication::font().pointSizeF() * scale);
    return font;
}

Theme::Theme(ThemeChoice choice)
    : m_choice(choice), m_desktopIsDark(QApplication::palette().window().color().lightness() < 128) {
    loadResources();
    QApplication::setStyle("Fusion");
    QApplication::setWindowIcon(QIcon(":/icons/pitwall.svg"));
    // A bundle brings some, for a server that has none.
    for (const QFileInfo& file : QDir(QApplication::applicationDirPath() + "/qt/fonts").entryInfoList(QDir::Files))
        QFontDatabase::addApplicationFont(file.filePath());
    QFont font = QApplication::font();
    font.setFamilies({"Inter", font.family()});
    font.setPointSizeF(std::max(font.pointSizeF(), 10.0));
    QApplication::setFont(font);
    apply();
    askDesktop();
}

void Theme::askDesktop() {
    // Without a session bus, asking for one would try to launch it.
    if (qEnvironmentVariableIsEmpty("DBUS_SESSION_BUS_ADDRESS"))
        return;
    QDBusConnection bus = QDBusConnection::sessionBus();
    bus.connect(portalService, portalPath, portalInterface, "SettingChanged", this,
                SLOT(desktopSettingChanged(QString, QString, QDBusVariant)));
    QDBusMessage question = QDBusMessage::createMethodCall(portalService, portalPath, portalInterface, "Read");
    question << appearanceGroup << schemeKey;
    auto* watcher = new QDBusPendingCallWatcher(bus.asyncCall(question), this);
    connect(watcher, &QDBusPendingCallWatcher::finished, this, [this, watcher] {
        if (const QDBusPendingReply<QDBusVariant> reply = *watcher; reply.isValid())
            desktopSettingChanged(appearanceGroup, schemeKey, reply.value());
        watcher->deleteLater();
    });
}

void Theme::desktopSettingChanged(const QString& group, const QString& key, const QDBusVariant& value) {
    if (group != appearanceGroup || key != schemeKey)
        return;
    // The portal's Read call wraps the value twice.
    const QVariant inner = value.variant();
    const bool wrapped = inner.metaType() == QMetaType::fromType<QDBusVariant>();
    m_desktopIsDark = (wrapped ? inner.value<QDBusVariant>().variant() : inner).toUInt() == prefersDark;
    apply();
}

void Theme::setChoice(ThemeChoice choice) {
    m_choice = choice;
    apply();
}

void Theme::apply() {
    const bool dark = m_choice == ThemeChoice::System ? m_desktopIsDark : m_choice == ThemeChoice::Dark;
    if (std::exchange(m_appliedDark, dark) == dark)
        return;
    QJsonObject theme = QJsonDocument::fromJson(resource(dark ? ":/themes/dark.json" : ":/themes/light.json")).object();
    currentColors() = colorsFrom(theme);

    theme["disabled"] = colors().disabled().name(QColor::HexArgb);
    m_styleSheet = resource(":/themes/style.qss");
    for (const QString& name : theme.keys())
        m_styleSheet.replace('@' + name + '@', theme[name].toString());
    QApplication::setPalette(paletteFrom(colors()));
    if (!qApp->styleSheet().isEmpty())
        styleWidgets();
}

void Theme::styleWidgets() const {
    qApp->setStyleSheet(m_styleSheet);
}

} // namespace pitwall
