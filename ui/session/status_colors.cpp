#include "ui/session/status_colors.h"

#include "ui/kit/theme.h"

namespace pitwall {

QColor colorOf(const Job& job) {
    const Colors& theme = colors();
    return theme.jobs[((job.sweep ? numberOf(*job.sweep) : std::abs(numberOf(job.id))) + theme.jobs.size() - 1) %
                      theme.jobs.size()];
}

QColor colorOf(JobState state) {
    const Colors& theme = colors();
    using enum JobState;
    if (state == Failed || state == Lost)
        return theme.bad;
    if (state == Killed || state == Stopping || state == Held || state == Unknown)
        return theme.warning;
    return state == Succeeded ? theme.accent : isActive(state) ? theme.good : theme.muted;
}

QColor colorOf(Health health) {
    const Colors& theme = colors();
    return std::array{theme.good, theme.warning, theme.bad, theme.muted}.at(static_cast<std::size_t>(health));
}

QColor colorOf(Severity severity) {
    const Colors& theme = colors();
    return std::array{theme.muted, theme.warning, theme.bad}.at(static_cast<std::size_t>(severity));
}

} // namespace pitwall
