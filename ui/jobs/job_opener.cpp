#include "ui/jobs/job_opener.h"

#include "core/client/job_links.h"
#include "core/client/terminal_program.h"
#include "ui/kit/controls.h"
#include "ui/session/long_task.h"

#include <QDesktopServices>
#include <QUrl>

namespace pitwall {

template <class Find>
void JobOpener::browse(Find find) {
    auto* task = new LongTask(m_session);
    task->setParent(this);
    const auto work = [find, paths = m_session.paths()](const LongTask::Context& context) {
        Client client(paths);
        const std::stop_callback leaving(context.stop, [&] { client.interrupt(); });
        const std::optional<std::string> address = find(client, context.stop);
        return address ? addressForBrowser(paths, *address) : std::string();
    };
    task->start(work, [this, task](const Result<std::string>& address) {
        task->deleteLater();
        if (!address)
            emit m_session.problem(toQt(address.error().message));
        else if (!address->empty() && !QDesktopServices::openUrl(QUrl::fromUserInput(toQt(*address))))
            emit m_session.problem(tr("No browser could be started for %1").arg(toQt(*address)));
    });
}

void JobOpener::openTerminal(JobId job) {
    const auto open = [job](Client& client, const Submitter& submitter) {
        return openTerminalProgram(client.paths(), submitter.environment, job).orThrow();
    };
    m_session.perform(Lane::Chores, this, open, [this](const Status& opened) {
        if (!opened)
            emit m_session.problem(toQt(opened.error().message));
    });
}

void JobOpener::openNotebook(JobId job) {
    browse([job](Client& client, const std::stop_token& stop) { return awaitNotebook(client, toString(job), stop); });
}

void JobOpener::openLink(JobId id, const std::string& address) {
    if (const Job* job = m_session.job(id))
        browse([job = *job, address](Client& client, const std::stop_token&) {
            return reachableAddress(client, job, address);
        });
}

} // namespace pitwall
