#include "core/input/job_edit.h"

#include "core/base/field_reader.h"
#include "core/base/shell_words.h"
#include "core/input/parameter_text.h"
#include "core/input/resource_edit.h"
#include "core/model/script_request.h"

#include <algorithm>

namespace pitwall {
namespace {

template <class T>
const T* valueIn(const JobEdit& edit, std::string_view key) {
    const auto found = edit.values.find(key);
    return found == edit.values.end() ? nullptr : std::get_if<T>(&found->second);
}

/// A command as typed at a prompt goes to a shell only when it needs one. Arguments are taken as they are.
void readCommand(JobSpec& spec, const JobEdit& edit) {
    if (!edit.values.contains("command") && !edit.lines)
        return;
    spec.lines = edit.lines.value_or(std::vector<std::string>());
    spec.command.clear();
    spec.shell = edit.isOn("shell");
    if (const auto* arguments = valueIn<std::vector<std::string>>(edit, "command"))
        spec.command = spec.shell ? std::vector{join(*arguments, " ")} : *arguments;
    const FieldText line = edit.text("command");
    if (!line)
        return;

    const auto parsed = parseCommandLine(*line);
    if (!parsed && !spec.shell)
        refuseField("command", parsed.error().message);
    spec.shell = spec.shell || parsed->needsShell;
    if (spec.shell) {
        spec.command = {std::string(trimmed(*line))};
    } else {
        spec.command = parsed->words;
        spec.environment = overlaid(std::move(spec.environment), parsed->assignments);
    }
}

/// What its directives ask for lies above a template, and below the rest of the edit.
void readScript(JobSpec& spec, const JobEdit& edit) {
    const FieldText script = edit.text("script");
    if (script > "" || edit.values.contains("command") || edit.lines)
        spec.script = script > "" ? script : std::nullopt;
    if (script <= "")
        return;
    ScriptRequest(*script).applyTo(spec);
    if (!edit.values.contains("command")) {
        spec.command = {"script"};
        spec.shell = false;
        spec.lines = edit.lines.value_or(std::vector<std::string>());
    }
}

ResourceEdit resourcesIn(const JobEdit& edit) {
    const auto mapAt = [&](const std::string& key) {
        const ResourceMap map{edit.text(key + ".cpu"), edit.text(key + ".memory"), edit.text(key + ".gpus"),
                              edit.text(key + ".gpu_type")};
        return edit.isOn(key) || map.cpu || map.memory || map.gpus || map.gpuType ? std::optional(map) : std::nullopt;
    };
    return {.requests = mapAt("requests"),
            .limits = mapAt("limits"),
            .patch = edit.isOn("patch"),
            .gpus = edit.text("gpus"),
            .gpuType = edit.text("gpu_type"),
            .gpuMemory = edit.text("gpu_memory"),
            .tpus = edit.text("tpus")};
}

void readParameters(std::vector<Parameter>& parameters, const std::vector<Parameter>& edits) {
    std::set<std::string_view> edited;
    for (const Parameter& edit : edits) {
        // A name that is given twice stays twice, for validation to refuse.
        const auto inherited = std::ranges::find(parameters, edit.name, &Parameter::name);
        if (edited.insert(edit.name).second && inherited != parameters.end())
            *inherited = edit;
        else
            parameters.push_back(edit);
    }
}

} // namespace

FieldText JobEdit::text(std::string_view key) const {
    const auto* typed = valueIn<std::string>(*this, key);
    return typed ? FieldText(*typed) : std::nullopt;
}

bool JobEdit::isOn(std::string_view key) const {
    const bool* on = valueIn<bool>(*this, key);
    return on && *on;
}

std::vector<std::string> JobEdit::items(const JobField& field) const {
    if (const auto* list = valueIn<std::vector<std::string>>(*this, field.key))
        return *list;
    std::vector<std::string> typed;
    for (const Parameter& parameter : parameters) {
        const bool isFixed = parameter.values.size() == 1;
        if (field.shape == (isFixed ? JobField::Shape::Parameters : JobField::Shape::Axes))
            typed.push_back(isFixed ? parameter.name + '=' + parameter.values.front() : sweepAxisText(parameter));
    }
    return typed;
}

void JobEdit::addAxis(Parameter axis) {
    if (axis.values.size() == 1)
        axesOfOne.push_back(axis);
    parameters.push_back(std::move(axis));
}

void JobEdit::addItems(const JobField& field, const std::vector<std::string>& typed) {
    for (const std::string& item : typed) {
        if (field.shape == JobField::Shape::Parameters) {
            parameters.push_back(parseParameter(item).orThrow());
        } else if (field.shape == JobField::Shape::Axes) {
            addAxis(parseSweepAxis(item).orThrow());
        } else {
            FieldValue& list = values.try_emplace(field.key, std::vector<std::string>()).first->second;
            std::get<std::vector<std::string>>(list).push_back(item);
        }
    }
}

JobSpec forAnotherSubmission(JobSpec spec) {
    spec.held = false;
    spec.after.clear();
    spec.beginsAt.reset();
    spec.snapshot.reset();
    return spec;
}

Result<JobSpec> applyEdit(JobSpec spec, const JobEdit& edit) {
    return tryCall([&] {
        readCommand(spec, edit);
        readScript(spec, edit);
        ResourceEdit resources = resourcesIn(edit);
        resources.patch |= edit.text("script") > "";
        spec.resources = applyEdit(spec.resources, resources).orThrow();
        readParameters(spec.parameters, edit.parameters);
        for (const JobField& field : jobFields()) {
            if (const auto given = edit.values.find(field.key); given != edit.values.end() && field.access.read)
                field.access.read(spec, given->second, field.key);
        }
        if (spec.cluster.requeues == false && !spec.target)
            spec.cluster.requeues.reset();
        validate(spec).orThrow();
        return std::move(spec);
    });
}

JobEdit editFor(const JobSpec& spec) {
    JobEdit edit{.lines = spec.lines.empty() ? std::nullopt : std::optional(spec.lines), .parameters = spec.parameters};
    for (const JobField& field : jobFields()) {
        if (auto value = field.access.write ? field.access.write(spec) : std::nullopt)
            edit.values.emplace(field.key, std::move(*value));
    }
    return edit;
}

} // namespace pitwall
