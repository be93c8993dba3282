#include "ui/help_dialog.h"

#include "core/client/diagnosis.h"
#include "ui/kit/controls.h"
#include "ui/session/session.h"

#include <QFormLayout>
#include <QLayout>
#include <QScrollArea>

namespace pitwall {
namespace {

QLayout* shortcutTable() {
    const QList<std::pair<QString, QString>> shortcuts{{"Ctrl+K", HelpDialog::tr("Find any action, job or target")},
                                                       {"Ctrl+N", HelpDialog::tr("Launch a job")},
                                                       {"Ctrl+Enter", HelpDialog::tr("Launch, in the form")},
                                                       {"Delete", HelpDialog::tr("Kill the selection")},
                                                       {"Shift+Delete", HelpDialog::tr("Clear from the history")},
                                                       {"Ctrl+E", HelpDialog::tr("Edit and rerun")},
                                                       {"Ctrl+Shift+E", HelpDialog::tr("Edit what is queued")},
                                                       {"Ctrl+Shift+↑", HelpDialog::tr("Move to front")},
                                                       {"F2", HelpDialog::tr("Rename or add a note")},
                                                       {"Ctrl+8", HelpDialog::tr("Star")},
                                                       {"Ctrl+T", HelpDialog::tr("Open a terminal in the job")},
                                                       {"Ctrl+R", HelpDialog::tr("Rerun")},
                                                       {"Ctrl+Shift+R", HelpDialog::tr("Rerun what failed")},
                                                       {"Ctrl+B", HelpDialog::tr("Benchmark the selection")},
                                                       {"Ctrl+H", HelpDialog::tr("Hold")},
                                                       {"Ctrl+Shift+H", HelpDialog::tr("Release")},
                                                       {"Ctrl+L", HelpDialog::tr("Filter the jobs")},
                                                       {"Ctrl+F", HelpDialog::tr("Search the log")},
                                                       {"Ctrl+O", HelpDialog::tr("Show the logs in full")},
                                                       {"Ctrl+C", HelpDialog::tr("Copy the command")},
                                                       {"← →", HelpDialog::tr("Fold or unfold a sweep")},
                                                       {"Ctrl+1 to 6", HelpDialog::tr("Change page")},
                                                       {"Ctrl+G", HelpDialog::tr("Show the selection's results")},
                                                       {"Ctrl+D", HelpDialog::tr("Compare two jobs")},
                                                       {"← → + −", HelpDialog::tr("Pan and zoom the timeline")},
                                                       {"↑ ↓ Enter", HelpDialog::tr("Choose a lane; open its details")},
                                                       {"Ctrl+S", HelpDialog::tr("Export to JSON")},
                                                       {"Ctrl+comma", HelpDialog::tr("Settings")},
                                                       {"Ctrl+Q", HelpDialog::tr("Quit; jobs carry on")}};
    auto* table = new QFormLayout;
    table->setHorizontalSpacing(16);
    table->setVerticalSpacing(3);
    for (const auto& [keys, action] : shortcuts)
        table->addRow(label(keys, "muted"), label(action));
    return table;
}

} // namespace

HelpDialog::HelpDialog(Session& session, QWidget* parent) : QDialog(parent) {
    auto* findings = new QFormLayout;
    findings->setHorizontalSpacing(16);
    findings->setContentsMargins(0, 0, 0, 0);
    QPushButton* close = button(tr("Close"), "close");
    QBoxLayout* checks = column({heading(tr("This machine"), 1.05), {scrolling(widgetWith(findings)), 1}}, 12);
    QBoxLayout* keyboard = column({heading(tr("Keyboard"), 1.05), {scrolling(widgetWith(shortcutTable())), 1}}, 12);
    setLayout(column({{row({{checks, 5}, {keyboard, 3}}, 28), 1},
                      row({label("Pitwall " PITWALL_VERSION " · GPL-3.0-or-later", "muted"), Stretch{}, close})},
                     12, {20, 18, 20, 16}));
    setWindowTitle(tr("Help and checks"));
    setAttribute(Qt::WA_DeleteOnClose);
    resize(1000, 620);

    connect(close, &QPushButton::clicked, this, &QDialog::accept);
    session.perform(
        Lane::Chores, this, [](Client& client, const Submitter&) { return diagnose(client); },
        [findings](const Result<std::vector<Finding>>& found) {
            for (const Finding& finding :
                 found ? *found : std::vector<Finding>{{"Checks", Verdict::Problem, found.error().message}})
                findings->addRow(label(toQt(finding.subject), "muted"),
                                 wrappedLabel(toQt(finding.text), finding.verdict == Verdict::Problem ? "bad" : ""));
        });
}

} // namespace pitwall
