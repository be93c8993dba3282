#include "ui/widgets/device_card.h"

#include "ui/session/session.h"
#include "ui/theme/theme.h"
#include "ui/widgets/controls.h"

#include <QContextMenuEvent>
#include <QFontMetricsF>
#include <QMenu>
#include <QPainter>
#include <QPen>
#include <QPolygonF>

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

} // namespace

DeviceCard::DeviceCard(Session& session, const Timeline& recentLoad) : m_session(session), m_recentLoad(recentLoad) {
    setFocusPolicy(Qt::TabFocus);
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
}

QSize DeviceCard::sizeHint() const {
    const int line = QFontMetrics(textFont()).height();
    return {line * 14, line * 7 + 10};
}

void DeviceCard::setDevice(const Device& device) {
    m_device = device;
    // With no engine the last readings would pass for current ones.
    if (m_session.outage()) {
        m_device.readings = {};
        m_device.health = Health::Unknown;
    }
    setAccessibleName(toQt(device.label()));
    setAccessibleDescription(description());
    setToolTip(plainTooltip(accessibleDescription()));
    update();
}

DeviceCard::Caption DeviceCard::status() const {
    if (m_device.health == Health::Unknown) {
        const auto age = m_device.sampledAt ? formatDuration(wallClock() - *m_device.sampledAt) : "";
        return {age.empty() ? tr("Unknown") : tr("Last read %1 ago").arg(toQt(age)), colors().warning};
    }
    if (m_device.health != Health::Healthy)
        return {m_device.health == Health::Faulty ? tr("Faulty") : tr("Degraded"), colors().forHealth(m_device.health)};
    if (m_device.drained)
        return {tr("Drained"), colors().warning};
    return m_device.simulated ? Caption{tr("Simulated"), colors().warning} : Caption{tr("Healthy"), colors().good};
}

DeviceCard::Caption DeviceCard::user() const {
    QStringList names;
    QColor color = colors().muted;
    for (const JobId id : m_device.jobs) {
        const Job* job = m_session.job(id);
        if (job && names.isEmpty())
            color = colors().forJob(*job);
        names.append(job ? toQt(job->name) : tr("job %1").arg(numberOf(id)));
    }
    if (!names.isEmpty())
        return {names.join(", "), color};
    for (const DeviceProcess& process : m_device.readings.knownProcesses()) {
        if (process.isForeign() && !process.ignored)
            return {toQt(process.summary()), color};
    }
    if (m_device.quarantined)
        return {"It " + toQt(m_device.healthReason.value_or("")), colors().bad};
    if (m_device.unavailableReason)
        return {"It " + toQt(*m_device.unavailableReason), color};
    return m_device.health == Health::Unknown ? Caption{{}, color} : Caption{tr("Free"), colors().good};
}

QString DeviceCard::description() const {
    const Readings& readings = m_device.readings;
    QStringList lines{
        toQt(m_device.name), toQt(m_device.id), status().text + " · " + user().text,
        tr("Utilisation %1, memory %2").arg(toQt(readings.utilizationText()), toQt(readings.memoryText())),
        tr("Temperature %1, power %2").arg(toQt(readings.temperatureText()), toQt(readings.powerText()))};
    if (m_device.healthReason)
        lines.append(toQt("It " + *m_device.healthReason + ". " + m_device.nextStep.value_or("")));
    for (const DeviceProcess& process : readings.knownProcesses()) {
        if (!m_device.simulated)
            lines.append(toQt(process.summary() + (process.job       ? ", job " + toString(*process.job)
                                                   : process.ignored ? ", ignored"
                                                                     : "")));
    }
    return lines.join('\n');
}

void DeviceCard::paintEvent(QPaintEvent*) {
    const Colors& theme = colors();
    const Readings& readings = m_device.readings;
    const Caption state = status();
    const Caption holder = user();
    const QColor tint = m_device.jobs.empty() ? theme.muted : holder.color;
    const QFont small = textFont(0.86);

    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(hasFocus() ? theme.accent : m_device.health == Health::Faulty ? theme.bad : theme.border);
    painter.setBrush(theme.card);
    painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 8, 8);

    // The rows are given as fractions of the card's height.
    const QRectF inner = QRectF(rect()).adjusted(padding, 9, -padding, -8);
    const auto band = [&](double top, double bottom) {
        return QRectF(inner.left(), inner.top() + inner.height() * top, inner.width(), inner.height() * (bottom - top));
    };
    const double titleWidth = drawText(painter, band(0, 0.18), Qt::AlignLeft, toQt(m_device.label()), theme.text,
                                       textFont(1, QFont::DemiBold));
    drawText(painter, band(0, 0.18).adjusted(titleWidth + 8, 0, 0, 0), Qt::AlignRight, state.text, state.color, small);

    const QFont large = textFont(1.8, QFont::DemiBold);
    drawText(painter, band(0.22, 0.56), Qt::AlignLeft, toQt(readings.utilizationText()),
             readings.utilizationPercent > 0 ? theme.text : theme.muted, large);
    paintSparkline(painter, band(0.22, 0.5).adjusted(QFontMetricsF(large).horizontalAdvance("100 % "), 0, 0, 0), tint);

    drawBar(painter, band(0.59, 0.635), readings, tint);
    const double memoryWidth =
        drawText(painter, band(0.66, 0.82), Qt::AlignLeft, toQt(readings.memoryText()), theme.muted, small);
    drawText(painter, band(0.66, 0.82).adjusted(memoryWidth + 8, 0, 0, 0), Qt::AlignRight,
             toQt(readings.temperatureText() + " · " + readings.powerText()), theme.muted, small);
    drawText(painter, band(0.83, 1), Qt::AlignLeft, holder.text, holder.color, textFont(0.93));
}

void DeviceCard::paintSparkline(QPainter& painter, const QRectF& area, const QColor& color) const {
    const Series* series = m_recentLoad.find({m_device.id, Metric::Utilization});
    if (!series || m_session.outage())
        return;
    QColor fill = color;
    fill.setAlphaF(0.16F);
    for (const auto& [first, end] : series->stretches()) {
        QPolygonF line;
        for (std::size_t step = first; step < end; ++step) {
            line.append(
                {area.left() + area.width() * static_cast<double>(step + 1) / static_cast<double>(series->mean.size()),
                 area.bottom() - area.height() * series->mean[step].value() / 100});
        }
        painter.setPen(Qt::NoPen);
        painter.setBrush(fill);
        painter.drawPolygon(QPolygonF(line)
                            << QPointF(line.last().x(), area.bottom()) << QPointF(line.first().x(), area.bottom()));
        painter.setPen(QPen(color, 1));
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
