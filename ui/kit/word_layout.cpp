#include "ui/kit/word_layout.h"

#include <QTextBlock>

#include <optional>

namespace pitwall {
namespace {

/// The length that the line should have, if it now ends inside a word that could move down.
std::optional<int> betterLength(const QString& text, const QTextLine& line) {
    const int end = line.textStart() + line.textLength();
    const auto space = end < text.size() ? text.lastIndexOf(' ', end - 1) : -1;
    return space > line.textStart() && space < end - 1 ? std::optional(static_cast<int>(space) + 1 - line.textStart())
                                                       : std::nullopt;
}

} // namespace

QRectF WordLayout::blockBoundingRect(const QTextBlock& block) const {
    const QRectF bounds = QPlainTextDocumentLayout::blockBoundingRect(block);
    QTextLayout* layout = block.layout();
    const QString text = block.text();
    bool splitsWord = false;
    for (int line = 0; layout && line + 1 < layout->lineCount(); ++line)
        splitsWord |= betterLength(text, layout->lineAt(line)).has_value();
    if (!splitsWord)
        return bounds;

    const qreal width = layout->lineAt(0).width();
    const qreal pitch = layout->lineAt(1).y() - layout->lineAt(0).y();
    QPointF place = layout->lineAt(0).position();
    layout->beginLayout();
    for (QTextLine line; (line = layout->createLine()).isValid(); place.ry() += pitch) {
        line.setLeadingIncluded(true);
        line.setLineWidth(width);
        if (const auto length = betterLength(text, line))
            line.setNumColumns(*length - 1, width);
        line.setPosition(place);
    }
    layout->endLayout();
    QTextBlock(block).setLineCount(layout->lineCount());
    return QPlainTextDocumentLayout::blockBoundingRect(block);
}

} // namespace pitwall
