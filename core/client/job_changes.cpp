#include "core/client/job_changes.h"

#include "core/base/field_reader.h"
#include "core/model/sweep.h"

namespace pitwall {
namespace {

void put(JobChange& change, const std::string& key, const FieldValue& value) {
    if (const auto* text = std::get_if<std::string>(&value))
        change.texts[key] = *text;
    else if (const auto* on = std::get_if<bool>(&value))
        change.switches[key] = *on;
    else
        change.lists[key] = std::get<std::vector<std::string>>(value);
}

JobEdit editOf(const JobChange& change, JobEdit edit) {
    for (const std::string& key : change.cleared)
        edit.values.erase(key);
    const auto take = [&](const auto& values, auto isOfShape) {
        for (const auto& [key, value] : values) {
            const JobField* field = findJobField(key);
            if (!field || !(field->shape == JobField::Shape::Command || isOfShape(*field)))
                refuseField("", fmt::format("this engine cannot change '{}'", abbreviated(key, 40)));
            edit.values[key] = value;
        }
    };
    const auto isSwitch = [](const JobField& field) { return field.shape == JobField::Shape::Switch; };
    take(change.texts, std::mem_fn(&JobField::isLine));
    take(change.switches, isSwitch);
    take(change.lists, [&](const JobField& field) { return !field.isLine() && !isSwitch(field); });
    return edit;
}

/// A single value for an axis takes the place of each of its values, so that every run keeps its place in the grid.
void setParameters(std::vector<Parameter>& parameters, const std::vector<Parameter>& given) {
    for (const Parameter& parameter : given) {
        const auto old = std::ranges::find(parameters, parameter.name, &Parameter::name);
        if (old == parameters.end())
            parameters.push_back(parameter);
        else if (parameter.values.size() == 1)
            std::ranges::fill(old->values, parameter.values.front());
        else
            *old = parameter;
    }
}

} // namespace

JobFieldKeys changedFields(const JobSpec& before, const JobSpec& after) {
    JobFieldKeys keys;
    for (const JobField& field : jobFields()) {
        if (field.access.write && field.access.write(before) != field.access.write(after))
            keys.insert(field.key);
    }
    if (before.parameters != after.parameters)
        keys.insert("params");
    if (before.lines != after.lines)
        keys.insert("command");
    return keys;
}

JobChange changeFrom(const JobEdit& edit) {
    if (edit.lines)
        refuseField("", "an edit cannot give a job a list of commands");
    JobChange change{.parameters = edit.parameters};
    for (const auto& [key, value] : edit.values)
        put(change, key, value);
    // The engine may be in another zone, and a request that is repeated must mean the same.
    if (const FieldText begin = edit.text("begin"); begin && !trimmed(*begin).empty()) {
        const auto time = parseFutureTime(*begin, wallClock());
        change.texts["begin"] =
            time ? formatTimestamp(*time) : throw ErrorException(badInput(time.error().message, "begin"));
    }
    return change;
}

JobChange changeTo(const JobSpec& spec, const JobFieldKeys& fields) {
    JobChange change;
    for (const std::string_view key : fields) {
        const JobField& field = *findJobField(key);
        change.cleared.emplace_back(key);
        if (field.shape == JobField::Shape::Parameters)
            change.parameters = spec.parameters;
        else if (const auto value = field.access.write(spec))
            put(change, field.key, *value);
    }
    return change;
}

JobSpec changed(const JobSpec& spec, const JobChange& change) {
    JobSpec base = spec;
    setParameters(base.parameters, change.parameters);
    const bool rebuilds = !change.cleared.empty();
    JobEdit edit = editOf(change, rebuilds ? editFor(base) : JobEdit());
    if (edit.values.contains("command"))
        edit.lines.reset();
    JobSpec result = applyEdit(rebuilds ? JobSpec() : std::move(base), edit).orThrow();
    if (edit.isOn("hold") && !spec.held)
        refuseField("hold", "hold and release do that");
    result.held = spec.held;
    result.snapshot = spec.snapshot;
    result.dask = spec.dask;
    result.terminal = spec.terminal;
    result.notebook = spec.notebook;
    validate(result).orThrow();

    if (runCount(result) != runCount(spec))
        refuseField(result.lines == spec.lines ? "sweep" : "command",
                    "an edit cannot change how many runs there are, or make one command of a list");
    const JobFieldKeys fields = changedFields(spec, result);
    for (const char* fixed : {"template", "freeze", "workload", "sample", "seed"}) {
        if (fields.contains(fixed))
            refuseField(fixed, "it was settled when the job was queued; queue a new job for another");
    }
    if (spec.snapshot && fields.contains("cwd"))
        refuseField("cwd", "the job's code was frozen in its directory; queue a new job for another");
    return result;
}

} // namespace pitwall
