#include "app/cli/job_options.h"

#include "core/client/job_documents.h"
#include "core/client/spec_builder.h"

namespace pitwall::cli {

Option FieldFlags::option(const JobField& field) {
    Given& given = m_given[&field];
    Option made{field.flag.name, &given.items, field.flag.valueName, field.flag.help, field.flag.group};
    if (field.isLine())
        made.value = &given.line;
    else if (field.shape == JobField::Shape::Switch)
        made.value = &given.on;
    return made;
}

Option FieldFlags::option(std::string_view key, std::string valueName, std::string help) {
    const Option usual = option(*findJobField(key));
    return {usual.names, usual.value, std::move(valueName), std::move(help)};
}

JobEdit FieldFlags::edit() const {
    JobEdit edit;
    for (const auto& [field, given] : m_given) {
        if (given.line)
            edit.values[field->key] = *given.line;
        else if (given.on)
            edit.values[field->key] = true;
        else
            edit.addItems(*field, given.items);
    }
    return edit;
}

bool FieldFlags::hasLine(std::string_view key) const {
    return m_given.at(findJobField(key)).line.has_value();
}

std::vector<Option> JobOptions::options() {
    std::vector<Option> all;
    for (const JobField& field : jobFields()) {
        if (field.flag.name)
            all.push_back(m_fields.option(field));
    }
    // These say how the fields are to be found and combined, and are none themselves.
    const auto addAfter = [&](std::string_view flag, Option option) {
        const auto neighbour = std::ranges::find(all, flag, &Option::names);
        option.group = neighbour->group;
        all.insert(neighbour + 1, std::move(option));
    };
    addAfter("--template", {"--file", &m_file, "JOBS.json", "Take the jobs from a job file"});
    addAfter("--time", {"--replace", &m_replace, "", "Replace the template's requests or limits whole, GPUs included"});
    addAfter("--requeue", {"--no-requeue", &m_noRequeue, "", "Do not, whatever its target, template or script says"});
    addAfter("--sweep", {"--each-line", &m_listFile, "FILE", "A run for each shell command in the file"});
    return all;
}

std::vector<Option> JobOptions::optionsWithout(std::initializer_list<std::string_view> unwanted) {
    std::vector<Option> all = options();
    std::erase_if(
        all, [&](const Option& option) { return isAmong(option.names, unwanted) || isAmong(option.group, unwanted); });
    return all;
}

std::vector<Option> JobOptions::optionsForOneRun() {
    return optionsWithout({"--file", "--sweep", "--each-line", "--max-parallel", "--halt-after", "--halt-in-a-row",
                           "--workload", "--sample", "--seed", "Metrics"});
}

JobEdit JobOptions::edit() const {
    if (std::ranges::count(std::array{!command.empty(), m_file.has_value(), m_listFile.has_value()}, true) > 1)
        throw ErrorException(badInput("give one of a command, --file and --each-line"));
    JobEdit edit = m_fields.edit();
    edit.values["patch"] = !m_replace;
    if (m_noRequeue)
        edit.values["requeue"] = false;
    if (!command.empty())
        edit.values["command"] = command;
    if (m_listFile)
        edit.lines = readCommandList(*m_listFile).orThrow();
    return edit;
}

std::vector<JobSpec> JobOptions::specs(Client& client) const {
    SpecBuilder builder(client, currentDirectory());
    auto specs =
        m_file ? builder.buildFromFile(*m_file, edit()).orThrow() : std::vector{builder.build(edit()).orThrow()};
    reportWarnings(builder.warnings());
    if (std::ranges::any_of(specs, [](const JobSpec& spec) {
            return spec.freezes || spec.sample > 0 || spec.objective != Objective() || spec.eventsDirectory ||
                   !spec.metricPatterns.empty() || spec.script || spec.cluster.hasNewerOptions() || spec.preemptible ||
                   !spec.resumeArguments.empty() || spec.beginsAt || spec.haltInARow > 0;
        }))
        requireCurrentEngine(client);
    return specs;
}

JobSpec JobOptions::specOf(Client& client, const std::vector<std::string>& usual) {
    if (command.empty())
        command = usual;
    requireCurrentEngine(client);
    return specs(client).front();
}

JobEdit JobOptions::changes() const {
    return withFilesRead(withAbsoluteDirectory(edit(), currentDirectory()), currentDirectory());
}

JobSpec JobOptions::appliedTo(JobSpec base) const {
    return applyEdit(forAnotherSubmission(std::move(base)), changes()).orThrow();
}

} // namespace pitwall::cli
