#include "core/input/job_file.h"

#include "core/base/text.h"
#include "core/input/json_document.h"
#include "core/model/sweep.h"

#include <fmt/format.h>

#include <functional>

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

ResourceMap resourceMapOf(const JsonNode& node) {
    ResourceMap map;
    for (const JsonNode& item : childrenOf(node, Type::Object)) {
        if (item.key == "cpu") {
            map.cpu = textOf(item);
        } else if (item.key == "memory") {
            map.memory = textOf(item);
        } else if (item.key == "gpu_type") {
            map.gpuType = textOf(item);
        } else if (item.key == "gpus" || item.key.find('/') != std::string::npos) {
            // Kubernetes writes the type as the key: "nvidia.com/gpu": 2.
            map.gpus = settingOf(item);
            map.gpuType = item.key == "gpus" ? map.gpuType : item.key;
        } else {
            refuse(item, "unknown key; use cpu, memory, gpus or gpu_type");
        }
    }
    return map;
}

Parameter axisOf(const JsonNode& node) {
    Parameter axis{node.key, {}};
    if (node.type == Type::Text) {
        auto values = parseSweepValues(node.text);
        if (!values)
            refuse(node, values.error().message);
        axis.values = std::move(*values);
    } else {
        for (const JsonNode& value : childrenOf(node, Type::List))
            axis.values.push_back(valueOf(value));
    }
    return axis;
}

using FieldReader = std::function<void(JobEdit&, const JsonNode&)>;

FieldReader typed(FieldText JobEdit::*field) {
    return [field](JobEdit& edit, const JsonNode& node) { edit.*field = settingOf(node); };
}

FieldReader typed(FieldText ResourceEdit::*field) {
    return [field](JobEdit& edit, const JsonNode& node) { edit.resources.*field = settingOf(node); };
}

void readCommandKey(JobEdit& edit, const JsonNode& node) {
    if (node.isScalar())
        edit.commandLine = textOf(node);
    else
        edit.arguments = textsOf(node);
}

void readEnvKey(JobEdit& edit, const JsonNode& node) {
    for (const JsonNode& variable : childrenOf(node, Type::Object))
        setVariable(edit.environment, variable.key, textOf(variable));
}

void readParameterKey(JobEdit& edit, const JsonNode& node) {
    for (const JsonNode& item : childrenOf(node, Type::Object))
        edit.parameters.push_back(node.key == "sweep" ? axisOf(item) : Parameter{item.key, {valueOf(item)}});
}

const std::map<std::string_view, FieldReader>& fieldReaders() {
    static const std::map<std::string_view, FieldReader> readers{
        {"account", typed(&JobEdit::account)},
        {"after", [](JobEdit& edit, const JsonNode& node) { edit.after = textsOf(node); }},
        {"command", readCommandKey},
        {"cwd", typed(&JobEdit::directory)},
        {"env", readEnvKey},
        {"gpu_memory", typed(&ResourceEdit::gpuMemory)},
        {"gpu_type", typed(&ResourceEdit::gpuType)},
        {"gpu_uuids", [](JobEdit& edit, const JsonNode& node) { edit.exportUuids = flagOf(node); }},
        {"gpus", typed(&ResourceEdit::gpus)},
        {"halt_after", typed(&JobEdit::haltAfter)},
        {"hold", [](JobEdit& edit, const JsonNode& node) { edit.held = flagOf(node); }},
        {"image", typed(&JobEdit::image)},
        {"limits", [](JobEdit& edit, const JsonNode& node) { edit.resources.limits = resourceMapOf(node); }},
        {"longest_wait", typed(&JobEdit::longestWait)},
        {"max_parallel", typed(&JobEdit::maxParallel)},
        {"mount", [](JobEdit& edit, const JsonNode& node) { edit.mounts = textsOf(node); }},
        {"name", typed(&JobEdit::name)},
        {"namespace", typed(&JobEdit::nameSpace)},
        {"nodes", typed(&JobEdit::nodes)},
        {"on", typed(&JobEdit::target)},
        {"on_workers", [](JobEdit& edit, const JsonNode& node) { edit.onWorkers = flagOf(node); }},
        {"params", readParameterKey},
        {"partition", typed(&JobEdit::partition)},
        {"patch", [](JobEdit& edit, const JsonNode& node) { edit.resources.patch = flagOf(node); }},
        {"priority", typed(&JobEdit::priority)},
        {"python_env", typed(&JobEdit::pythonEnvironment)},
        {"requests", [](JobEdit& edit, const JsonNode& node) { edit.resources.requests = resourceMapOf(node); }},
        {"retries", typed(&JobEdit::retries)},
        {"shell", [](JobEdit& edit, const JsonNode& node) { edit.shell = flagOf(node); }},
        {"sweep", readParameterKey},
        {"template", typed(&JobEdit::templateName)},
        {"time", typed(&JobEdit::timeLimit)},
        {"tpus", typed(&ResourceEdit::tpus)},
        {"worker_cwd", typed(&JobEdit::workerDirectory)},
        {"workload", typed(&JobEdit::workload)},
    };
    return readers;
}

bool isHeaderKey(const JsonNode& node) {
    return node.key == "version" || node.key == "$schema";
}

JobFileEntry entryOf(const JsonNode& job) {
    JobFileEntry entry{.line = job.line};
    for (const JsonNode& field : childrenOf(job, Type::Object)) {
        if (const auto reader = fieldReaders().find(field.key); reader != fieldReaders().end()) {
            reader->second(entry.edit, field);
        } else if (!isHeaderKey(field)) {
            std::vector<std::string_view> known;
            for (const auto& [key, read] : fieldReaders())
                known.push_back(key);
            refuse(field, fmt::format("unknown key; a job has {}", fmt::join(known, ", ")));
        }
        entry.fieldLines[field.key] = field.line;
        if (field.key == "requests" || field.key == "limits") {
            for (const JsonNode& inner : field.children)
                entry.fieldLines[field.key + '.' + inner.key] = inner.line;
        }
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
        for (const JsonNode& job : list->children)
            entries.push_back(entryOf(job));
        return entries;
    });
}

} // namespace pitwall
