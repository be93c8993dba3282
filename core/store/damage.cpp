#include "core/store/damage.h"

#include <fmt/format.h>

namespace pitwall {
namespace {

std::string costOf(const Damage& damage) {
    const std::string key = abbreviated(damage.key, 60);
    switch (damage.source) {
    case Damage::Source::Job:
        return fmt::format("The record of job {} cannot be read, so the job is lost.", key);
    case Damage::Source::Batch:
        return fmt::format("The record of the submission that begins with job {} cannot be read. Its unfinished jobs "
                           "are lost, and the others no longer say what they ran.",
                           toString(damage.job.value_or(JobId{})));
    case Damage::Source::Submitter:
        return "A stored environment cannot be read, so the jobs that were submitted with it cannot start.";
    case Damage::Source::Template:
        return fmt::format("The template '{}' cannot be read, and has to be saved again.", key);
    case Damage::Source::Event:
        return fmt::format("The event e{} cannot be read, and is left out.", key);
    case Damage::Source::Settings:
        return "The settings cannot be read, so the defaults apply and there are no targets. This machine is drained "
               "until you have checked them and resumed it.";
    case Damage::Source::Target:
        break;
    }
    return fmt::format("The target '{}' is damaged or of a kind that this Pitwall does not know. It is not used, but "
                       "stays in the settings.",
                       key);
}

} // namespace

Event eventFor(const Damage& damage) {
    return {.severity = damage.source == Damage::Source::Settings ? Severity::Fault : Severity::Warning,
            .job = damage.job,
            .kind = "record_damaged",
            .message = costOf(damage),
            .nextStep = "Its text is kept in the table damaged_rows of pitwall.db."};
}

} // namespace pitwall
