#include "ui/jobs/log_text.h"

#include "core/model/web_address.h"
#include "ui/kit/controls.h"
#include "ui/kit/theme.h"

#include <QScrollBar>
#include <QTextBlock>

#include <algorithm>

namespace pitwall {
namespace {

constexpr qsizetype maxHighlights = 2000;

QColor colorOf(const TerminalColor& color) {
    return color.isRgb ? QColor::fromRgb(color.value) : colors().terminal.value(color.value);
}

QTextCharFormat formatOf(const TextStyle& style) {
    QTextCharFormat format;
    QColor ink = style.foreground ? colorOf(*style.foreground) : style.faint ? colors().muted : colors().text;
    QColor paper = style.background ? colorOf(*style.background) : colors().well;
    if (style.inverse)
        std::swap(ink, paper);
    format.setForeground(ink);
    if (style.background || style.inverse)
        format.setBackground(paper);
    format.setFontWeight(style.bold ? QFont::Bold : QFont::Normal);
    format.setFontItalic(style.italic);
    format.setFontUnderline(style.underline);
    return format;
}

void markLinks(const QTextBlock& block, const std::string& text) {
    for (const WebAddress& address : webAddressesIn(text)) {
        const QString link = toQt(std::string_view(text).substr(address.begin, address.end - address.begin));
        QTextCursor cursor(block);
        cursor.setPosition(block.position() +
                           static_cast<int>(toQt(std::string_view(text).substr(0, address.begin)).size()));
        cursor.setPosition(cursor.position() + static_cast<int>(link.size()), QTextCursor::KeepAnchor);
        QTextCharFormat format;
        format.setAnchor(true);
        format.setAnchorHref(link);
        format.setForeground(colors().accent);
        format.setFontUnderline(true);
        cursor.mergeCharFormat(format);
    }
}

} // namespace

LogText::LogText() {
    setObjectName("log");
    setAccessibleName(tr("Log"));
    setReadOnly(true);
    setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
    setUndoRedoEnabled(false);
    setLineWrapMode(NoWrap);
    setWordWrapMode(QTextOption::WrapAnywhere);
    setTabChangesFocus(true);
    viewport()->setMouseTracking(true);
    setFont(codeFont(0.88));
    setMinimumHeight(fontMetrics().lineSpacing() * 4);
    document()->setDocumentMargin(8);
}

void LogText::setRows(const std::vector<LogRow>& rows) {
    const auto dropped = rows.empty() ? m_rows.end() : std::ranges::find(m_rows, rows.front());
    const auto [oldEnd, newStart] = std::mismatch(dropped, m_rows.end(), rows.begin(), rows.end());
    const auto kept = static_cast<int>(newStart - rows.begin());
    if (dropped == m_rows.begin() && oldEnd == m_rows.end() && newStart == rows.end())
        return;

    QTextCursor cursor(document());
    cursor.beginEditBlock();
    if (kept > 0) {
        cursor.setPosition(document()->findBlockByNumber(static_cast<int>(dropped - m_rows.begin())).position(),
                           QTextCursor::KeepAnchor);
        cursor.removeSelectedText();
        cursor.setPosition(document()->findBlockByNumber(kept - 1).position());
        cursor.movePosition(QTextCursor::EndOfBlock);
    }
    cursor.movePosition(QTextCursor::End, QTextCursor::KeepAnchor);
    cursor.removeSelectedText();
    for (auto row = newStart; row != rows.end(); ++row) {
        if (row != rows.begin())
            cursor.insertBlock();
        for (const TextSpan& span : row->spans)
            cursor.insertText(toQt(span.text), formatOf(span.style));
        markLinks(cursor.block(), row->text());
    }
    cursor.endEditBlock();
    m_rows = rows;
    m_drawnFor = colors().text;
}

int LogText::rowAt(std::int64_t offset) const {
    return std::max(
        0, static_cast<int>(std::ranges::upper_bound(m_rows, offset, {}, &LogRow::offset) - m_rows.begin()) - 1);
}

std::int64_t LogText::topOffset() const {
    const auto top =
        static_cast<std::size_t>(document()->findBlockByLineNumber(verticalScrollBar()->value()).blockNumber());
    return top < m_rows.size() ? m_rows[top].offset : 0;
}

void LogText::scrollToOffset(std::int64_t offset) {
    verticalScrollBar()->setValue(document()->findBlockByNumber(rowAt(offset)).firstLineNumber());
}

void LogText::highlight(const QString& text, std::optional<std::int64_t> current) {
    const int currentRow = current ? rowAt(*current) : -1;
    QList<QTextEdit::ExtraSelection> marks;
    QTextCursor shown(document()->findBlockByNumber(std::max(currentRow, 0)));
    for (QTextCursor found(document()); !text.isEmpty() && !(found = document()->find(text, found)).isNull();) {
        const bool isCurrent = found.blockNumber() == currentRow;
        QColor color = colors().warning;
        color.setAlphaF(isCurrent ? 0.6F : 0.22F);
        QTextCharFormat format;
        format.setBackground(color);
        if (isCurrent && shown.atBlockStart())
            shown.setPosition(found.position());
        if (isCurrent || marks.size() < maxHighlights)
            marks.append({found, format});
    }
    setExtraSelections(marks);
    if (current) {
        setTextCursor(shown);
        centerCursor();
    }
}

void LogText::mouseMoveEvent(QMouseEvent* event) {
    QPlainTextEdit::mouseMoveEvent(event);
    viewport()->setCursor(anchorAt(event->pos()).isEmpty() ? Qt::IBeamCursor : Qt::PointingHandCursor);
}

void LogText::mouseReleaseEvent(QMouseEvent* event) {
    QPlainTextEdit::mouseReleaseEvent(event);
    // A drag selects it, to be copied.
    if (const QString link = anchorAt(event->pos());
        m_openLink && event->button() == Qt::LeftButton && !link.isEmpty() && !textCursor().hasSelection())
        m_openLink(link.toStdString());
}

void LogText::changeEvent(QEvent* event) {
    QPlainTextEdit::changeEvent(event);
    if (!m_rows.empty() && m_drawnFor != colors().text) {
        const QSignalBlocker notByTheUser(verticalScrollBar());
        const int top = verticalScrollBar()->value();
        setRows(std::exchange(m_rows, {}));
        verticalScrollBar()->setValue(top);
    }
}

} // namespace pitwall
