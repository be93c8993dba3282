#include "app/cli/job_options.h"
#include "app/cli/output.h"
#include "core/base/shell_words.h"
#include "core/input/job_warnings.h"
#include "core/protocol/submission_messages.h"

namespace pitwall::cli {
namespace {

class ListTemplates : public Command {
    std::vector<Option> options() override { return {jsonFlag(m_json)}; }

    int run() override {
        auto templates = client().call(LibraryRequest{}).orThrow().templates;
        std::vector<Row> rows{{"NAME", "GPUS", "RUNS", "COMMAND"}};
        for (auto& [name, spec] : templates) {
            spec = withoutVariableValues(spec);
            rows.push_back({name, std::to_string(spec.resources.gpus), std::to_string(runCount(spec)),
                            commandText(spec.command, spec.shell)});
        }
        if (m_json)
            print(displayJson(templates));
        else if (templates.empty())
            note("no templates yet; save one with: pitwall template save NAME [OPTIONS] -- COMMAND");
        else
            printTable(rows);
        return exitSuccess;
    }

    bool m_json = false;
};

class SaveTemplate : public Command {
    std::vector<Option> options() override {
        auto all = m_job.options();
        all.push_back(requiredArgument("TEMPLATE", &m_name, "The name to save it under"));
        return all;
    }

    std::vector<std::string>* trailingArguments() override { return &m_job.command; }

    int run() override {
        auto specs = m_job.specs(client());
        if (specs.size() != 1)
            throw ErrorException(badInput("a template is made from a file with one job", "file"));
        // Unless it names a directory, a template runs wherever it is used.
        if (!m_job.namesDirectory() && specs.front().directory == currentDirectory())
            specs.front().directory.clear();
        reportWarnings(warningsForTemplate(specs.front()));
        client().call(TemplateRequest{m_name.value_or(""), specs.front()}).orThrow();
        return exitSuccess;
    }

    FieldText m_name;
    JobOptions m_job;
};

class RemoveTemplate : public Command {
    std::vector<Option> options() override { return {requiredArgument("TEMPLATE", &m_name, "Its name")}; }

    int run() override {
        const std::string name = m_name.value_or("");
        if (!client().call(LibraryRequest{}).orThrow().templates.contains(name))
            throw ErrorException(badInput(fmt::format("there is no template named '{}'", name)));
        client().call(TemplateRequest{name}).orThrow();
        return exitSuccess;
    }

    FieldText m_name;
};

const Listed<ListTemplates> templateListCommand{210, "template list", "List the saved templates"};
const Listed<SaveTemplate> templateSaveCommand{220, "template save", "Save a job's options and command under a name"};
const Listed<RemoveTemplate> templateRemoveCommand{230, "template remove", "Delete a template"};

} // namespace
} // namespace pitwall::cli
