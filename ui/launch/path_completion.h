#pragma once

#include <QString>

#include <functional>

class QWidget;

namespace pitwall {

/// Makes Tab complete the path before the cursor of a QLineEdit or QPlainTextEdit, as far as that is unambiguous. With
/// nothing to add it moves on as usual. A line edit holds one folder, and a text edit words.
void completePaths(QWidget& input, std::function<QString()> directory);

} // namespace pitwall
