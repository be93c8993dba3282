#include "core/input/job_file.h"

#include "core/base/text.h"
#include "core/input/json_document.h"
#include "core/input/parameter_text.h"
#include "core/model/sweep.h"

#include <fmt/ranges.h>

namespace pitwall {
namespace {

using Type = JsonNode::Type;

[[noreturn]] void refuse(const JsonNode& node, std::string_view problem) {
    const std::string field = node.key.empty() ? "" : abbreviated(node.key, 60) + ": ";
    throw ErrorException(badInput(fmt::format("line {}: {}{}", node.line, field, problem)));
}

const std::vector<JsonNode>& childrenOf(const JsonNode& node, Type type) {
    if (node.type != type)
        refuse(node, type == Type::List ? "expected a list" : "expected an object");
    return node.children;
}

/// Null clears a field, as blank text does.
std::string textOf(const JsonNode& node) {
    if (!node.isScalar())
        refuse(node, "expected text or a number");
    return node.type == Type::Null ? "" : node.text;
}

/// Programs that write JSON often give a count as 4.0.
std::string settingOf(const JsonNode& node) {
    const bool isWhole = node.type == Type::Number && node.text.ends_with(".0");
    return isWhole ? node.text.substr(0, node.text.size() - 2) : textOf(node);
}

bool flagOf(const JsonNode& node) {
    if (node.type != Type::Boolean && node.type != Type::Null)
        refuse(node, "expected true or false");
    return node.text == "true";
}

std::vector<std::string> textsOf(const JsonNode& node) {
    if (node.isScalar())
        return node.type == Type::Null ? std::vector<std::string>() : std::vector{node.text};
    std::vector<std::string> texts;
    for (const JsonNode& item : childrenOf(node, Type::List))
        texts.push_back(textOf(item));
    return texts;
}

std::string valueOf(const JsonNode& node) {
    return node.isScalar() ? node.text : node.toJson();
}

void readResourceMap(JobFileEntry& entry, const JsonNode& map) {
    const auto member = [&](const char* name) -> FieldValue& { return entry.edit.values[map.key + '.' + name]; };
    // Even an empty one replaces the template's.
    entry.edit.values[map.key] = true;
    for (const JsonNode& item : childrenOf(map, Type::Object)) {
        entry.fieldLines[map.key + '.' + item.key] = item.line;
        if (item.key == "cpu" || item.key == "memory" || item.key == "gpu_type") {
            member(item.key.c_str()) = textOf(item);
        } else if (item.key == "gpus") {
            member("gpus") = settingOf(item);
        } else if (item.key.find('/') != std::string::npos) {
            // Kubernetes writes the type as the key: "nvidia.com/gpu": 2.
            member("gpus") = settingOf(item);
            member("gpu_type") = item.key;
        } else {
            refuse(item, "unknown key; use cpu, memory, gpus or gpu_type");
        }
    }
}

void readAxis(JobEdit& edit, const JsonNode& node) {
    Parameter axis{node.key, {}};
    if (node.type != Type::Text) {
        for (const JsonNode& value : childrenOf(node, Type::List))
            axis.values.push_back(valueOf(value));
        edit.parameters.push_back(std::move(axis));
        return;
    }
    auto values = parseSweepValues(node.text);
    if (!values)
        refuse(node, values.error().message);
    axis.values = std::move(*values);
    edit.addAxis(std::move(axis));
}

/// The size of its grid, or the number of its values if that is less. Only those are held, and it may draw a sample.
std::int64_t heldSize(const JobEdit& edit) {
    std::int64_t values = 0;
    for (const Parameter& parameter : edit.parameters)
        values += std::ssize(parameter.values);
    return std::min(values, runCount(edit.parameters));
}

/// A range is short to write and large to hold, so the count is checked after each.
void readAxes(JobEdit& edit, const JsonNode& node) {
    for (const JsonNode& item : childrenOf(node, Type::Object)) {
        readAxis(edit, item);
        if (heldSize(edit) > maxJobsPerSweep)
            refuse(node, fmt::format("the sweep has more runs than the limit of {}", maxJobsPerSweep));
    }
}

Environment variablesOf(const JsonNode& node) {
    Environment variables;
    for (const JsonNode& variable : childrenOf(node, Type::Object))
        setVariable(variables, variable.key, textOf(variable));
    return variables;
}

void readField(JobFileEntry& entry, const JobField& field, const JsonNode& node) {
    using enum JobField::Shape;
    const auto take = [&](FieldValue value) { entry.edit.values[field.key] = std::move(value); };
    switch (field.shape) {
    case Line:
    case Choice:
        return take(settingOf(node));
    case Document:
        return take(node.isScalar() ? textOf(node) : node.toJson());
    case Switch:
        return take(flagOf(node));
    case List:
    case Words:
        return take(textsOf(node));
    case Variables:
        return take(variablesOf(node));
    case Command:
        return node.isScalar() ? take(textOf(node)) : take(textsOf(node));
    case Parameters:
        for (const JsonNode& item : childrenOf(node, Type::Object))
            entry.edit.parameters.push_back({item.key, {valueOf(item)}});
        return;
    case Axes:
        return readAxes(entry.edit, node);
    case Map:
        return readResourceMap(entry, node);
    }
}

bool isMemberOfMap(std::string_view key) {
    return key.find('.') != std::string_view::npos;
}

bool isHeaderKey(const JsonNode& node) {
    return node.key == "version" || node.key == "$schema";
}

[[noreturn]] void refuseUnknownKey(const JsonNode& node) {
    std::set<std::string> known;
    for (const JobField& field : jobFields()) {
        if (!isMemberOfMap(field.key))
            known.insert(field.key);
    }
    const auto meant = closestTo(node.key, {known.begin(), known.end()});
    refuse(node, fmt::format("unknown key; a job has {}{}", fmt::join(known, ", "),
                             meant ? ". Did you mean " + *meant + '?' : ""));
}

JobFileEntry entryOf(const JsonNode& job) {
    JobFileEntry entry{.line = job.line};
    for (const JsonNode& node : childrenOf(job, Type::Object)) {
        entry.fieldLines[node.key] = node.line;
        if (const JobField* field = findJobField(node.key); field && !isMemberOfMap(node.key))
            readField(entry, *field, node);
        else if (!isHeaderKey(node))
            refuseUnknownKey(node);
    }
    return entry;
}

void checkVersion(const JsonNode& document) {
    const JsonNode* version = document.find("version");
    const auto number = version ? parseInteger(settingOf(*version)) : jobFileVersion;
    if (!number || *number < 1)
        refuse(*version, fmt::format("expected {}", jobFileVersion));
    if (*number > jobFileVersion)
        refuse(*version,
               fmt::format("the file is for a newer Pitwall; this one reads up to version {}", jobFileVersion));
}

} // namespace

Error JobFileEntry::locate(const Error& error) const {
    const auto known = fieldLines.find(error.field);
    return {error.kind, fmt::format("line {}: {}{}", known == fieldLines.end() ? line : known->second,
                                    error.field.empty() ? "" : error.field + ": ", error.message)};
}

Result<std::vector<JobFileEntry>> parseJobFile(std::string_view bytes) {
    return tryCall([&] {
        const JsonNode document = parseJsonDocument(bytes).orThrow();
        checkVersion(document);
        const JsonNode* list = document.type == Type::List ? &document : document.find("jobs");
        if (!list)
            return std::vector{entryOf(document)};

        for (const JsonNode& field : document.children) {
            if (list != &document && &field != list && !isHeaderKey(field))
                refuse(field, "unknown key; beside jobs there may be only version");
        }
        if (childrenOf(*list, Type::List).empty() || list->children.size() > maxJobsPerFile)
            refuse(*list, fmt::format("expected from 1 to {} jobs", maxJobsPerFile));
        std::vector<JobFileEntry> entries;
        for (std::int64_t runs = 0; const JsonNode& job : list->children) {
            if ((runs += heldSize(entries.emplace_back(entryOf(job)).edit)) > maxUnfinishedJobs)
                refuse(job, fmt::format("the file has more runs than the queue's limit of {}", maxUnfinishedJobs));
        }
        return entries;
    });
}

} // namespace pitwall
