// The part of ClusterBackend that changes the jobs which the cluster has, and leads into them.

#include "core/targets/cluster/cluster_backend.h"

#include "core/model/sweep.h"
#include "core/targets/cluster/job_script.h"
#include "core/targets/cluster/shell_session.h"
#include "core/targets/cluster/tool.h"

namespace pitwall {
namespace {

constexpr Duration accessPatience = std::chrono::seconds(45);

} // namespace

void ClusterBackend::amend(const std::vector<JobId>& jobs, Amendment amendment, Receiver<Done> done) {
    if (const auto trouble = problem())
        return done(failure(*trouble));
    std::vector<Ticket> tickets;
    for (const JobId job : jobs) {
        const auto ticket = m_remoteJobs.ticketOf(job);
        if (!ticket)
            return done(badInput("it is still being handed over"));
        tickets.push_back(*ticket);
    }
    amendment.spec.maxParallel = capThere(m_type, amendment.spec);
    m_questions.ask<Done>([tickets, amendment = std::move(amendment)](
                              ClusterDriver& driver) { return driver.amend(tickets, amendment), Done{}; },
                          accessPatience, std::move(done));
    hurry();
}

Entrance ClusterBackend::entranceOf(JobId job) const {
    if (const auto trouble = problem())
        failWith(*trouble);
    const auto firstOf = [](const std::vector<std::string>& nodes) {
        return nodes.empty() ? std::nullopt : std::optional(nodes.front());
    };
    if (const auto foreign = m_snapshot.jobs.find(job); foreign != m_snapshot.jobs.end()) {
        const Job& seen = foreign->second;
        return {{.id = seen.idOnTarget.value()}, seen.directory, firstOf(seen.progress.nodes)};
    }
    const JobRecord& record = *m_context.journal.live(job);
    return {m_remoteJobs.ticketOf(job).value(), directoryOn(target(), record.batch->spec),
            firstOf(record.detail().progress.nodes)};
}

void ClusterBackend::openTerminal(const TerminalRequest& request, Receiver<TerminalAccess> done) {
    auto entrance = tryCall([&] { return entranceOf(request.job); });
    if (!entrance)
        return done(entrance.error());
    entrance->hasTerminal = request.terminalType.has_value();
    const JobRecord* record = m_context.journal.live(request.job);
    const bool isOwn = record && record->batch->spec.terminal && request.command.empty();
    const bool isKept = isOwn && m_type.holdsTerminals;
    const bool isSession = isOwn && !isKept && !m_remoteJobs.handoverOf(request.job)->hasSession;
    if (isSession)
        m_context.journal.edit(request.job).handover->hasSession = true;
    m_questions.ask<TerminalAccess>(
        [entrance = *entrance, isSession, isKept, variables = target().variables,
         command = isSession ? sessionCommand(SweepPoint(record->batch->spec, 0).arguments())
                             : request.command](ClusterDriver& driver) {
            return TerminalAccess{{}, driver.terminalCommand(entrance, command), variables, isSession, isKept};
        },
        accessPatience, std::move(done));
}

void ClusterBackend::route(JobId job, int port, int portHere, Receiver<Route> done) {
    const auto entrance = tryCall([&] { return entranceOf(job); });
    if (!entrance)
        return done(entrance.error());
    m_questions.ask<Route>(
        [entrance = *entrance, port, portHere, environment = m_cluster.freshEnvironment()](ClusterDriver& driver) {
            Route route = driver.route(entrance, port, portHere);
            route.environment = environment;
            return route;
        },
        accessPatience, std::move(done));
}

} // namespace pitwall
