// The part of LaunchDialog that starts from a job which is there already, to run it again or to change it.

#include "ui/launch/launch_dialog.h"

#include "core/client/job_changes.h"
#include "ui/kit/controls.h"
#include "ui/launch/job_form.h"
#include "ui/session/session.h"

namespace pitwall {

void LaunchDialog::load(const std::string& id, std::function<void(JobSpec&, const Job&)> prepare) {
    m_touched = true;
    const auto fetch = [id](Client& client, const Submitter&) {
        return std::pair(client.call(SpecRequest{id}).orThrow(), client.call(ShowRequest{{id}}).orThrow().jobs.back());
    };
    m_session.perform(Lane::Actions, this, fetch,
                      [this, prepare = std::move(prepare)](Result<std::pair<JobSpec, Job>> earlier) {
                          if (!earlier)
                              return showError(earlier.error(), false);
                          auto& [stored, job] = *earlier;
                          m_inheritFrom = job.id;
                          setKind(stored.terminal ? Kind::Shell : stored.notebook ? Kind::Notebook : Kind::Job);
                          prepare(stored, job);
                          m_form->setEdit(editFor(stored));
                          if (const auto shown = spec())
                              m_loaded = *shown;
                      });
}

void LaunchDialog::loadEarlier(const std::string& id) {
    load(id, [this, id](JobSpec& stored, const Job& job) {
        stored.after.clear();
        stored.beginsAt.reset();
        if (const auto size = job.suggestedGpuMemoryBytes; size && runCount(stored) == 1)
            m_form->suggestGpuMemory(*size);
        // Launching would leave it in the queue too.
        m_queued = {id};
        m_replace->setVisible(isWaiting(job.state));
    });
}

void LaunchDialog::loadQueued(const Selection& ids, const std::string& id) {
    m_edits = true;
    m_queued = ids;
    m_sources->hide();
    m_launch->setText(tr("Save"));
    setTitle(ids.size() > 1     ? tr("Edit %1 jobs: only what you change is applied").arg(ids.size())
             : parseBatchId(id) ? tr("Edit sweep %1").arg(toQt(id))
                                : tr("Edit job %1").arg(toQt(id)));
    load(id, [this](JobSpec& stored, const Job&) {
        stored.held = false;
        stored.cluster.requeues = stored.cluster.requeues.value_or(false);
        m_form->setRowVisible("hold", false);
    });
}

void LaunchDialog::saveChanges() {
    const auto wanted = spec();
    if (!wanted || !m_loaded)
        return wanted ? void() : showError(wanted.error(), true);
    JobFieldKeys fields = changedFields(*m_loaded, *wanted);
    EditRequest request{m_queued};
    if (fields.erase("name") > 0)
        request.annotations.name = wanted->name.value_or("");
    request.change = changeTo(*wanted, fields);
    // A run of a sweep is shown with its own values, which must not become those of the others.
    std::erase_if(request.change.parameters, [this](const Parameter& parameter) {
        return std::ranges::count(m_loaded.value().parameters, parameter) > 0;
    });
    m_launch->setEnabled(false);
    m_session.call(this, request, [this](const Result<Edited>& result) {
        m_launch->setEnabled(true);
        if (!result)
            return showError(result.error(), true);
        if (result->started > 0)
            emit edited(
                tr("%1 had started, and took at most a new time limit.").arg(toQt(counted(result->started, "run"))));
        accept();
    });
}

} // namespace pitwall
