#include "app/cli/job_options.h"
#include "app/cli/output.h"
#include "core/client/job_changes.h"

namespace pitwall::cli {
namespace {

class EditCommand : public Command {
    std::vector<Option> options() override {
        std::vector<Option> all{requiredArgument("ID", &m_request.ids, "Jobs or sweeps"),
                                {"--front", &m_request.toFront, "", "Move it to the front of the queue"},
                                {"--star", &m_stars, "", "Star it"},
                                {"--unstar", &m_unstars, "", "Take its star away"},
                                {"--note", &m_request.annotations.note, "TEXT", "Give it a note; '' removes that"},
                                {"--no-preemptible", &m_staysPut, "", "It no longer gives way to a higher priority"},
                                jsonFlag(m_json)};
        std::ranges::move(m_job.optionsWithout({"--hold", "--file", "--each-line", "--template", "--freeze", "--sample",
                                                "--seed", "--workload"}),
                          std::back_inserter(all));
        return all;
    }

    std::vector<std::string>* trailingArguments() override { return &m_job.command; }

    const char* footer() const override {
        return "A new command follows the options, after --. What is not named stays, and '' clears a single value.\n"
               "Once a job has started, only its time limit, name, star and note, and its sweep's cap and halt can "
               "change.";
    }

    int run() override {
        JobEdit edit = m_job.changes();
        if ((m_stars && m_unstars) || (m_staysPut && edit.isOn("preemptible")))
            throw ErrorException(badInput("an option and its opposite were both given"));
        if (m_staysPut)
            edit.values["preemptible"] = false;
        if (m_stars || m_unstars)
            m_request.annotations.starred = m_stars;
        if (const FieldText name = edit.text("name"))
            m_request.annotations.name = trimmed(*name);
        edit.values.erase("name");
        if (edit.isOn("shell") && !edit.values.contains("command"))
            throw ErrorException(badInput("give the command too, after --", "shell"));
        // Every edit says whether it patches.
        if (edit.values.size() > 1 || !edit.parameters.empty())
            m_request.change = changeFrom(edit);
        else if (!m_request.toFront && m_request.annotations == Annotations())
            throw ErrorException(badInput("say what is to change; 'pitwall edit --help' lists the options"));

        const Edited edited = client().call(m_request).orThrow();
        reportWarnings(edited.warnings);
        if (m_json)
            print(displayJson(edited));
        else
            note("changed " + counted(edited.changed, "job"));
        if (edited.started > 0)
            note(fmt::format("{} had started, and took at most a new time limit", counted(edited.started, "run")));
        return exitSuccess;
    }

    EditRequest m_request;
    JobOptions m_job;
    bool m_stars = false;
    bool m_unstars = false;
    bool m_staysPut = false;
    bool m_json = false;
};

const Listed<EditCommand> editCommand{62, "edit", "Change queued jobs; rename, star or note any job"};

} // namespace
} // namespace pitwall::cli
