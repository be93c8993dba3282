#pragma once

#include "core/logs/terminal_screen.h"

#include <QPlainTextEdit>

namespace pitwall {

/// Rendered log rows in a text widget, which brings selection, copying and screen readers with it.
class LogText : public QPlainTextEdit {
public:
    LogText();

    /// Rewrites only the rows that differ, so a selection survives while the log grows.
    void setRows(const std::vector<LogRow>& rows);
    std::int64_t topOffset() const;
    void scrollToOffset(std::int64_t offset);
    /// Marks `text` wherever it is on the page, and brings the line at `current` into view.
    void highlight(const QString& text, std::optional<std::int64_t> current);

    /// It gets an address in the log that the user has clicked.
    void setLinkOpener(std::function<void(const std::string&)> open) { m_openLink = std::move(open); }

private:
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void changeEvent(QEvent* event) override;
    int rowAt(std::int64_t offset) const;

    std::vector<LogRow> m_rows;
    QColor m_drawnFor;
    std::function<void(const std::string&)> m_openLink;
};

} // namespace pitwall
