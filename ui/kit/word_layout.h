#pragma once

#include <QPlainTextDocumentLayout>

namespace pitwall {

/// Wraps only at spaces, where a line has any. Qt would also break after the hyphens of a flag and the slashes of a
/// path.
class WordLayout : public QPlainTextDocumentLayout {
public:
    using QPlainTextDocumentLayout::QPlainTextDocumentLayout;

    QRectF blockBoundingRect(const QTextBlock& block) const override;
};

} // namespace pitwall
