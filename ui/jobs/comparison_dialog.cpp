#include "ui/jobs/comparison_dialog.h"

#include "core/base/text.h"
#include "core/client/run_comparison.h"
#include "core/client/run_metrics.h"
#include "ui/kit/controls.h"
#include "ui/kit/theme.h"
#include "ui/session/session.h"

#include <QDialog>
#include <QHeaderView>
#include <QPlainTextEdit>
#include <QSyntaxHighlighter>
#include <QTableWidget>

namespace pitwall {
namespace {

constexpr std::size_t mostPatchLines = 3000;

class PatchColors : public QSyntaxHighlighter {
public:
    using QSyntaxHighlighter::QSyntaxHighlighter;

private:
    void highlightBlock(const QString& line) override {
        const bool isHeading = line.startsWith("@@") || line.startsWith("+++ ") || line.startsWith("--- ");
        if (isHeading || line.startsWith('+') || line.startsWith('-'))
            setFormat(0, static_cast<int>(line.size()),
                      isHeading              ? colors().accent
                      : line.startsWith('+') ? colors().good
                                             : colors().bad);
    }
};

void listDifferences(QTableWidget& table, const RunComparison& comparison) {
    for (const auto& [group, name, first, second] : comparison.differences) {
        table.insertRow(table.rowCount());
        for (int column = 0; const std::string& text : {group, name, first.value_or("–"), second.value_or("–")}) {
            auto* item = new QTableWidgetItem(toQt(abbreviated(text, 400)));
            item->setToolTip(plainTooltip(item->text()));
            table.setItem(table.rowCount() - 1, column++, item);
        }
    }
}

QString shownPatch(const std::string& patch) {
    auto lines = split(trimmed(patch), '\n');
    if (lines.size() > mostPatchLines) {
        lines.resize(mostPatchLines);
        lines.emplace_back("… 'pitwall diff' prints the rest.");
    }
    for (std::string& line : lines)
        line = abbreviated(line, 400);
    return toQt(join(lines, "\n"));
}

} // namespace

void showComparison(Session& session, const std::vector<JobId>& pair, QWidget* parent) {
    if (pair.size() != 2)
        return;
    const QString first = toQt(toString(pair.front()));
    const QString second = toQt(toString(pair.back()));
    auto* dialog = new QDialog(parent);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(QObject::tr("Jobs %1 and %2").arg(first, second));
    QTableWidget* table = plainTable({{}, {}, QObject::tr("Job %1").arg(first), QObject::tr("Job %1").arg(second)});
    table->setObjectName("differences");
    table->setAccessibleName(QObject::tr("Differences"));
    for (const int narrow : {0, 1})
        table->horizontalHeader()->setSectionResizeMode(narrow, QHeaderView::ResizeToContents);
    QPlainTextEdit* patch = codeEdit("patch", {}, 6);
    patch->setAccessibleName(QObject::tr("Differences in their code"));
    patch->setReadOnly(true);
    patch->setLineWrapMode(QPlainTextEdit::NoWrap);
    patch->setMaximumHeight(QWIDGETSIZE_MAX);
    new PatchColors(patch->document());
    QLabel* note = wrappedLabel(QObject::tr("Comparing…"), "muted");
    note->setObjectName("comparisonNote");
    QPushButton* close = button(QObject::tr("Close"), "close");
    dialog->setLayout(column({heading(dialog->windowTitle(), 1.3), {table, 1}, {patch, 1}, row({{note, 1}, close})}, 12,
                             {20, 18, 20, 18}));
    patch->hide();
    dialog->resize(QSize(860, 620).boundedTo(parent->window()->size()));
    QObject::connect(close, &QPushButton::clicked, dialog, &QDialog::accept);

    const auto compare = [ids = selectionOf(pair)](Client& client, const Submitter&) {
        Results both = fetchResults(client, ids).orThrow();
        std::ranges::sort(both.runs, {}, [](const RunResult& run) { return run.job.id; });
        return compareRuns(client, both.runs.at(0).job, both.runs.at(1).job);
    };
    session.perform(Lane::Chores, dialog, compare, [=](const Result<RunComparison>& comparison) {
        if (!comparison)
            return note->setText(asSentence(toQt(comparison.error().message)));
        listDifferences(*table, *comparison);
        patch->setPlainText(shownPatch(comparison->patch.value_or("")));
        patch->setVisible(comparison->patch > "");
        note->setText(toQt(comparison->patchNote.value_or(comparison->patch > "" ? "" : "Their code is the same.")));
    });
    dialog->open();
}

} // namespace pitwall
