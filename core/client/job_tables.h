#pragma once

#include "core/client/client.h"

namespace pitwall {

// These ask over the client's present connection, and throw ErrorException. For an engine that is too old to answer
// them, they fetch every job and do the same work here.

template <class Request>
auto askConnected(Client& client, const Request& request, const Client::NoticeReceiver& onNotice = {}) {
    auto reply = client.callConnected(request, onNotice);
    return reply ? std::move(*reply) : throw ErrorException(failure("there is no engine"));
}

JobRows fetchRows(Client& client, const JobQuery& query);
JobList peekAtJobs(Client& client, const PeekRequest& request);
/// The jobs in the rows of a query that has a limit and does not fold.
JobList fetchJobs(Client& client, const JobQuery& query);

} // namespace pitwall
