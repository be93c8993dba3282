#include "core/client/spec_builder.h"

#include "core/base/shell_words.h"
#include "core/client/job_documents.h"
#include "core/input/command_list.h"
#include "core/input/job_file.h"
#include "core/input/job_warnings.h"
#include "core/input/text_file.h"
#include "core/model/sbatch_options.h"
#include "core/model/sweep.h"
#include "core/protocol/machine_messages.h"

#include <fmt/format.h>

#include <unistd.h>

namespace pitwall {
namespace {

constexpr std::size_t maxFileBytes = std::size_t{64} << 20;

Error inFile(const std::string& path, const Error& error) {
    return {error.kind, fmt::format("{}: {}", path == "-" ? "standard input" : path, error.message)};
}

template <class Parse>
auto parseFile(const std::string& path, Parse parse) -> decltype(parse("")) {
    const auto bytes =
        path == "-" ? readAll(STDIN_FILENO, "standard input", maxFileBytes) : readFile(path, maxFileBytes);
    if (!bytes)
        return badInput(bytes.error().message);
    auto parsed = parse(*bytes);
    if (!parsed)
        return inFile(path, parsed.error());
    return parsed;
}

} // namespace

JobEdit withAbsoluteDirectory(JobEdit edit, const std::string& base) {
    if (const FieldText directory = edit.text("cwd"))
        edit.values["cwd"] = absolutePath(*directory, base);
    return edit;
}

JobSpec SpecBuilder::baseFor(const FieldText& templateName) {
    if (!templateName || templateName->empty())
        return {.directory = m_directory};
    if (!m_library)
        m_library = m_client.call(LibraryRequest{}).orThrow();
    const auto found = m_library->templates.find(*templateName);
    if (found == m_library->templates.end()) {
        throw ErrorException(
            badInput(fmt::format("there is no template named '{}'", abbreviated(*templateName, 60)), "template"));
    }
    JobSpec base = forAnotherSubmission(found->second);
    base.directory = absolutePath(base.directory, m_directory);
    return base;
}

void SpecBuilder::note(std::string warning) {
    constexpr std::size_t mostKept = 10;
    if (m_warnings.size() < mostKept && std::ranges::count(m_warnings, warning) == 0)
        m_warnings.push_back(std::move(warning));
}

void SpecBuilder::noteWarnings(const JobEdit& edit) {
    for (std::string& warning : warningsFor(edit))
        note(std::move(warning));
}

Result<JobSpec> SpecBuilder::build(const JobEdit& edit) {
    noteWarnings(edit);
    return tryCall([&] {
        const JobSpec base = baseFor(edit.text("template"));
        JobEdit complete = withFilesRead(withAbsoluteDirectory(edit, m_directory), m_directory);
        JobSpec spec = applyEdit(base, complete).orThrow();
        const auto call = batchScriptRunBy(spec);
        if (!call)
            return spec;
        if (!call->isAlone || !isForSlurm(spec)) {
            note(call->warning());
            return spec;
        }
        note(fmt::format("{} has #SBATCH lines, which Slurm gets as with --script.",
                         abbreviated(call->words.front(), 200)));
        complete.values["script"] = call->asScript(spec.directory);
        complete.values["command"] = call->words;
        return applyEdit(base, complete).orThrow();
    });
}

bool SpecBuilder::isForSlurm(const JobSpec& spec) {
    return spec.target &&
           std::ranges::any_of(m_client.call(MachineRequest{}).orThrow().settings.targets, [&](const Target& target) {
               return target.name == spec.targetName() && target.kind == TargetKind::Slurm;
           });
}

Result<std::vector<JobSpec>> SpecBuilder::buildFromFile(const std::string& path, const JobEdit& overrides) {
    auto entries = parseFile(path, parseJobFile);
    if (!entries)
        return entries.error();

    const std::string fileDirectory = path == "-" ? m_directory : parentDirectory(absolutePath(path, m_directory));
    noteWarnings(overrides);
    auto onTop = tryCall([&] { return withFilesRead(withAbsoluteDirectory(overrides, m_directory), m_directory); });
    if (!onTop)
        return onTop.error();
    onTop->values.erase("template");
    std::vector<JobSpec> specs;
    std::int64_t runs = 0;
    for (JobFileEntry& entry : *entries) {
        if (const FieldText name = overrides.text("template"))
            entry.edit.values.try_emplace("template", *name);
        const auto written = tryCall([&] {
            return build(withFilesRead(withAbsoluteDirectory(entry.edit, fileDirectory), fileDirectory)).orThrow();
        });
        if (!written)
            return inFile(path, entry.locate(written.error()));

        auto spec = applyEdit(*written, *onTop);
        if (!spec)
            return spec.error();
        // A template or a flag may give every entry a sweep.
        if ((runs += runCount(*spec)) > maxUnfinishedJobs)
            return inFile(path, entry.locate(badInput(fmt::format("the file has more runs than the queue's limit of {}",
                                                                  maxUnfinishedJobs))));
        // Flags can add to what a job waits for, but not take from it.
        spec->held |= written->held;
        if (onTop->values.contains("after"))
            spec->after.insert(spec->after.end(), written->after.begin(), written->after.end());
        specs.push_back(std::move(*spec));
    }
    return specs;
}

Result<std::optional<std::string>> commandForScript(const std::string& path) {
    return parseFile(path, [&](std::string_view bytes) -> Result<std::optional<std::string>> {
        const auto text = normalizedText(bytes);
        if (!text)
            return text.error();
        const bool namesInterpreter = text->starts_with("#!");
        if (hasDirectives(*text))
            return std::optional(*text);
        if (!namesInterpreter && !path.ends_with(".py"))
            return std::optional<std::string>();
        const std::string interpreter =
            namesInterpreter ? std::string(trimmed(text->substr(2, text->find('\n') - 2))) : "python";
        // No shell can read a file that was saved for Windows, so the job gets the text itself.
        if (*text != bytes && mentions(interpreter, "sh"))
            return std::optional(*text);
        return std::optional(interpreter + ' ' + shellQuoted(path));
    });
}

Result<std::vector<std::string>> readCommandList(const std::string& path) {
    return parseFile(path, parseCommandList);
}

} // namespace pitwall
