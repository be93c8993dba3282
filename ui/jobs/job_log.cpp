#include "ui/jobs/job_log.h"

#include "core/protocol/cluster_messages.h"
#include "ui/jobs/job_opener.h"
#include "ui/session/session.h"

namespace pitwall {

LogView* newJobLog(Session& session, std::function<std::optional<JobId>()> shown) {
    auto* view = new LogView;
    QObject::connect(view, &LogView::linkClicked, view,
                     [shown = std::move(shown), opener = new JobOpener(session, view)](const std::string& address) {
                         if (const auto job = shown())
                             opener->openLink(*job, address);
                     });
    return view;
}

void showJobLog(LogView& view, Session& session, const Job& job) {
    if (view.isVisible() && job.idOnTarget && job.own &&
        (isActive(job.state) || (isForeign(job.id) && isFinished(job.state))))
        session.peek(&view, FollowLogRequest{job.id}, [](const Status&) {});
    view.setLog(job.logPath, !isFinished(job.state) || isForeign(job.id),
                !job.own                         ? LogView::tr("It is someone else's job.")
                : isWaiting(job.state)           ? LogView::tr("The log appears when the job starts.")
                : isActive(job.state)            ? LogView::tr("No output yet.")
                : job.state == JobState::Skipped ? LogView::tr("The job never started.")
                                                 : LogView::tr("The job wrote nothing."));
    view.offerRanks(job.ranks);
}

} // namespace pitwall
