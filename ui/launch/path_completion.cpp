#include "ui/launch/path_completion.h"

#include "core/system/file.h"

#include <QDir>
#include <QKeyEvent>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QRegularExpression>
#include <QTextBlock>

namespace pitwall {
namespace {

QString restOfPath(const QString& typed, const QString& directory, QDir::Filters kinds) {
    const QString start = typed.section('/', -1);
    const QDir folder(
        QString::fromStdString(absolutePath(typed.chopped(start.size()).toStdString(), directory.toStdString())));
    QStringList names = folder.entryList(
        kinds | QDir::NoDotAndDotDot | (start.startsWith('.') ? QDir::Hidden : QDir::Filters()), QDir::Name);
    names.removeIf([&](const QString& name) { return !name.startsWith(start); });
    if (start.isEmpty() || names.isEmpty())
        return {};
    const QString& first = names.front();
    const QString common = first.left(std::ranges::mismatch(first, names.back()).in1 - first.begin());
    return common.mid(start.size()) +
           (names.size() == 1 && first != start && QFileInfo(folder, first).isDir() ? "/" : "");
}

class PathCompleter : public QObject {
public:
    PathCompleter(QWidget& input, std::function<QString()> directory)
        : QObject(&input), m_directory(std::move(directory)) {}

    bool eventFilter(QObject* input, QEvent* event) override {
        if (event->type() != QEvent::KeyPress || static_cast<QKeyEvent*>(event)->key() != Qt::Key_Tab)
            return false;
        if (auto* line = qobject_cast<QLineEdit*>(input)) {
            const QString rest = line->hasSelectedText()
                                     ? QString()
                                     : restOfPath(line->text().left(line->cursorPosition()), m_directory(), QDir::Dirs);
            if (!rest.isEmpty())
                line->insert(rest);
            return !rest.isEmpty();
        }
        QTextCursor cursor = static_cast<QPlainTextEdit*>(input)->textCursor();
        static const QRegularExpression boundary(R"([\s="'])");
        const QString word = cursor.block().text().left(cursor.positionInBlock()).section(boundary, -1);
        QString rest = cursor.hasSelection() ? QString() : restOfPath(word, m_directory(), QDir::AllEntries);
        // A file's name must not become shell code.
        static const QRegularExpression special(R"(([^\w./+@%,:=-]))", QRegularExpression::UseUnicodePropertiesOption);
        if (!rest.isEmpty())
            cursor.insertText(rest.replace(special, "\\\\1"));
        return !rest.isEmpty();
    }

private:
    std::function<QString()> m_directory;
};

} // namespace

void completePaths(QWidget& input, std::function<QString()> directory) {
    input.installEventFilter(new PathCompleter(input, std::move(directory)));
}

} // namespace pitwall
