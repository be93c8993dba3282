#pragma once

#include "core/base/ids.h"

#include <QObject>

namespace pitwall {

class Session;

/// Opens a job in the user's own terminal program or browser. What it has to say goes to the session's `problem`.
class JobOpener : public QObject {
public:
    JobOpener(Session& session, QObject* parent) : QObject(parent), m_session(session) {}

    void openTerminal(JobId job);
    /// Once it is ready.
    void openNotebook(JobId job);
    /// An address from the job's log.
    void openLink(JobId job, const std::string& address);

private:
    /// `find` gets a client and a stop token, on a thread of its own. It returns the address, unless it was stopped.
    template <class Find>
    void browse(Find find);

    Session& m_session;
};

} // namespace pitwall
