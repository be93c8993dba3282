#include "ui/devices/device_card.h"

#include "ui/devices/device_captions.h"
#include "ui/kit/controls.h"
#include "ui/kit/theme.h"
#include "ui/session/session.h"
#include "ui/session/status_colors.h"

#include <QContextMenuEvent>
#include <QFontMetrics>
#include <QFontMetricsF>
#include <QMenu>
#include <QPainter>
#include <QPen>
#include <QPolygonF>
#include <QSizePolicy>

namespace pitwall {
namespace {

constexpr int padding = 13;

/// Returns the width drawn.
double drawText(QPainter& painter, const QRectF& area, Qt::Alignment side, const QString& text, const QColor& color,
                const QFont& font) {
    const QFontMetricsF metrics(font);
    const QString fitted = metrics.elidedText(text, Qt::ElideRight, area.width());
    painter.setFont(font);
    painter.setPen(color);
    painter.drawText(area, static_cast<int>(side | Qt::AlignVCenter), fitted);
    return metrics.horizontalAdvance(fitted);
}

void drawBar(QPainter& painter, QRectF area, const Readings& readings, const QColor& color) {
    const double radius = area.height() / 2;
    painter.setPen(Qt::NoPen);
    painter.setBrush(colors().border);
    painter.drawRoundedRect(area, radius, radius);
    if (!readings.memoryUsedBytes || readings.memoryTotalBytes <= 0)
        return;
    area.setWidth(area.width() * std::min(1.0, static_cast<double>(*readings.memoryUsedBytes) /
                                                   static_cast<double>(*readings.memoryTotalBytes)));
    painter.setBrush(color);
    painter.drawRoundedRect(area, radius, radius);
}

/// What stands in place of the utilisation, for a device that has none to show.
std::optional<Caption> stateInWords(const Device& device) {
    if (device.node) {
        const bool known = device.health != Health::Unknown;
        return Caption{asSentence(toQt(device.node->stateText())).chopped(1), !known ? colors().muted
                                                                              : device.health == Health::Healthy
                                                                                  ? colors().text
                                                                                  : colorOf(device.health)};
    }
    if (!device.isMetered() && device.health == Health::Unknown && !device.unread)
        return Caption{QObject::tr("Unknown"), colors().muted};
    if (!device.isMetered() && device.jobs.empty())
        return Caption{device.schedulable ? QObject::tr("Not allocated") : QObject::tr("Unavailable"), colors().muted};
    if (!device.isMetered())
        return Caption{QObject::tr("Allocated"), colors().text};
    if (device.asleep)
        return Caption{QObject::tr("Asleep"), colors().muted};
    if (!device.activity || device.activity == ChipActivity::Reporting)
        return std::nullopt;
    return Caption{asSentence(toQt(activityText(*device.activity))).chopped(1),
                   device.activity == ChipActivity::Idle        ? colors().muted
                   : device.activity == ChipActivity::NoMetrics ? colors().text
                                                                : colors().warning};
}

/// With its vendor, where its machine has GPUs of several.
std::string titleOf(const Device& device, const std::vector<Device>& all) {
    const auto isOfAnother = [&](const Device& other) {
        return other.isGpu() && other.host == device.host && other.vendor != device.vendor;
    };
    const bool needsVendor = device.isGpu() && device.vendor && std::ranges::any_of(all, isOfAnother);
    return needsVendor ? fmt::format("{} · {}", device.label(), titleOf(*device.vendor)) : device.label();
}

/// The two ends of the line under the bar.
std::pair<std::string, std::string> particularsOf(const Device& device) {
    const Readings& readings = device.readings;
    if (device.node)
        return {device.name + (device.node->preemptible ? ", preemptible" : ""), device.target};
    if (!device.isMetered())
        return {device.name + ", no readings", device.target};
    if (device.asleep)
        return {device.name, {}};
    if (device.isGpu())
        return {readings.memoryText(), readings.temperatureText() + " · " + readings.powerText()};
    return {readings.memoryUsedBytes || !readings.memoryTotalBytes
                ? readings.memoryText()
                : formatBytes(*readings.memoryTotalBytes) + " of HBM",
            device.simulated ? "" : device.name};
}

} // namespace

DeviceCard::DeviceCard(Session& session, const Timeline& recentLoad) : m_session(session), m_recentLoad(recentLoad) {
    setFocusPolicy(Qt::TabFocus);
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
}

void DeviceCard::setSmall(bool isSmall) {
    m_isSmall = isSmall;
    updateGeometry();
    update();
}

QSize DeviceCard::sizeWhen(bool isSmall) const {
    const int line = QFontMetrics(textFont()).height();
    if (isSmall)
        return {line * 7, line * 3 + 4};
    // While any job trains, every card has a line for that.
    const bool anyTrains = std::ranges::any_of(m_session.devices(), [this](const Device& device) {
        return std::ranges::any_of(device.jobs,
                                   [this](JobId id) { return m_session.job(id) && m_session.job(id)->trains(); });
    });
    return {line * 14, line * (anyTrains ? 8 : 7) + 10};
}

void DeviceCard::setDevice(const Device& device) {
    m_device = device;
    // With no engine the last readings would pass for current ones.
    if (m_session.outage()) {
        m_device.readings = {};
        m_device.activity.reset();
        m_device.schedulable = false;
        m_device.unread = false;
        m_device.health = Health::Unknown;
    }
    setAccessibleName(toQt(device.label()));
    setAccessibleDescription(deviceDescription(m_device, m_session));
    setToolTip(plainTooltip(accessibleDescription()));
    update();
}

void DeviceCard::paintEvent(QPaintEvent*) {
    const Colors& theme = colors();
    const Readings& readings = m_device.readings;
    const Caption state = healthCaption(m_device);
    const Caption holder = userCaption(m_device, m_session);
    const QColor tint = m_device.jobs.empty() ? theme.muted : holder.color;
    const QFont small = textFont(0.86);

    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(hasFocus() ? theme.accent : m_device.health == Health::Faulty ? theme.bad : theme.border);
    painter.setBrush(theme.card);
    painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 8, 8);

    if (m_isSmall)
        return paintSmall(painter, tint);

    // The rows are given as fractions of the card's usual height.
    const int line = QFontMetrics(textFont()).height();
    const QRectF inner = QRectF(0, 0, width(), line * 7 + 10).adjusted(padding, 9, -padding, -8);
    const auto band = [&](double top, double bottom) {
        return QRectF(inner.left(), inner.top() + inner.height() * top, inner.width(), inner.height() * (bottom - top));
    };
    const double titleWidth =
        drawText(painter, band(0, 0.18), Qt::AlignLeft, toQt(titleOf(m_device, m_session.devices())), theme.text,
                 textFont(1, QFont::DemiBold));
    drawText(painter, band(0, 0.18).adjusted(titleWidth + 8, 0, 0, 0), Qt::AlignRight, state.text, state.color, small);

    if (const auto words = stateInWords(m_device)) {
        drawText(painter, band(0.22, 0.56), Qt::AlignLeft, words->text, words->color, textFont(1.35, QFont::DemiBold));
    } else {
        const QFont large = textFont(1.8, QFont::DemiBold);
        drawText(painter, band(0.22, 0.56), Qt::AlignLeft, toQt(readings.utilizationText()),
                 readings.utilizationPercent > 0 ? theme.text : theme.muted, large);
        paintSparkline(painter, band(0.22, 0.5).adjusted(QFontMetricsF(large).horizontalAdvance("100 % "), 0, 0, 0),
                       tint);
        drawBar(painter, band(0.59, 0.635), readings, tint);
    }
    const auto [left, right] = particularsOf(m_device);
    const double leftWidth = drawText(painter, band(0.66, 0.82), Qt::AlignLeft, toQt(left), theme.muted, small);
    drawText(painter, band(0.66, 0.82).adjusted(leftWidth + 8, 0, 0, 0), Qt::AlignRight, toQt(right), theme.muted,
             small);
    drawText(painter, band(0.83, 1), Qt::AlignLeft, holder.text, holder.color, textFont(0.93));
    if (height() >= line * 8)
        drawText(painter, band(0.83, 1).translated(0, line), Qt::AlignLeft, trainingCaption(m_device, m_session),
                 theme.text, small);
}

void DeviceCard::paintSmall(QPainter& painter, const QColor& tint) const {
    const QRectF inner = QRectF(rect()).adjusted(9, 5, -9, -5);
    const QRectF top(inner.topLeft(), QSizeF(inner.width(), inner.height() * 0.42));
    const QFont small = textFont(0.84);
    const double titleWidth =
        drawText(painter, top, Qt::AlignLeft, toQt(m_device.label()), colors().text, textFont(0.9, QFont::DemiBold));
    const Caption load =
        stateInWords(m_device).value_or(Caption{toQt(m_device.readings.utilizationText()), colors().text});
    drawText(painter, top.adjusted(titleWidth + 6, 0, 0, 0), Qt::AlignRight, load.text, load.color, small);
    if (m_device.readings.memoryUsedBytes)
        drawBar(painter, {inner.left(), inner.center().y() - 1.5, inner.width(), 3}, m_device.readings, tint);
    const Caption below =
        m_device.health == Health::Healthy ? userCaption(m_device, m_session) : healthCaption(m_device);
    drawText(painter, top.translated(0, inner.height() * 0.58), Qt::AlignLeft, below.text, below.color, small);
}

void DeviceCard::paintSparkline(QPainter& painter, const QRectF& area, const QColor& color) const {
    const Series* series = m_recentLoad.find({m_device.id, Metric::Utilization});
    if (!series || m_session.outage())
        return;
    // What came before its job must not pass for that job's.
    const Job* job = m_device.jobs.empty() ? nullptr : m_session.job(m_device.jobs.front());
    const TimePoint start = job ? job->progress.startedAt.value_or(m_recentLoad.to) : m_recentLoad.from;
    const double share =
        std::clamp(toSeconds(start - m_recentLoad.from) / toSeconds(m_recentLoad.to - m_recentLoad.from), 0.0, 1.0);
    const auto changingAtStart = [&](float alpha) {
        QLinearGradient ramp(QPointF(area.left() + share * area.width() - 1, 0),
                             QPointF(area.left() + share * area.width(), 0));
        for (auto [place, shade] : {std::pair(0, colors().muted), {1, color}}) {
            shade.setAlphaF(alpha);
            ramp.setColorAt(place, shade);
        }
        return QBrush(ramp);
    };
    for (const auto& [first, end] : series->stretches()) {
        QPolygonF line;
        for (std::size_t step = first; step < end; ++step) {
            line.append(
                {area.left() + area.width() * static_cast<double>(step + 1) / static_cast<double>(series->mean.size()),
                 area.bottom() - area.height() * series->mean[step].value() / 100});
        }
        painter.setPen(Qt::NoPen);
        painter.setBrush(changingAtStart(0.16F));
        painter.drawPolygon(QPolygonF(line)
                            << QPointF(line.last().x(), area.bottom()) << QPointF(line.first().x(), area.bottom()));
        painter.setPen(QPen(changingAtStart(1), 1));
        painter.drawPolyline(line);
    }
}

void DeviceCard::contextMenuEvent(QContextMenuEvent* event) {
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    const auto offer = [&](QString text, const ConfigureRequest& request) {
        menu->addAction(text.replace('&', "&&"), this, [this, request] { m_session.send(request); });
    };
    menu->addAction(tr("Details…"), this, &DeviceCard::detailsRequested);
    if (m_device.host)
        return menu->popup(event->globalPos());
    if (m_device.drained)
        offer(tr("Resume %1").arg(toQt(m_device.label())), {.resume = {m_device.id}});
    else
        offer(tr("Drain %1: start no more jobs on it").arg(toQt(m_device.label())), {.drain = {m_device.id}});
    for (const DeviceProcess& process : m_device.readings.knownProcesses()) {
        if (process.ignored)
            offer(tr("Stop ignoring %1").arg(toQt(process.summary())), {.heed = {process.pid}});
        else if (process.isForeign())
            offer(tr("Ignore %1").arg(toQt(process.summary())), {.ignore = {process.pid}});
    }
    menu->popup(event->globalPos());
}

} // namespace pitwall
