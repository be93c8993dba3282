#include "core/model/sbatch_options.h"

#include "core/base/field_reader.h"

#include <algorithm>
#include <array>

namespace pitwall {
namespace {

using Meaning = std::pair<std::string_view, std::string_view>;

constexpr std::string_view directiveMark = "#SBATCH";

constexpr auto shortOptions = std::to_array<Meaning>(
    {{"a", "array"},         {"A", "account"},      {"b", "begin"},         {"B", "extra-node-info"},
     {"c", "cpus-per-task"}, {"C", "constraint"},   {"d", "dependency"},    {"D", "chdir"},
     {"e", "error"},         {"F", "nodefile"},     {"G", "gpus"},          {"h", "help"},
     {"H", "hold"},          {"i", "input"},        {"J", "job-name"},      {"k", "no-kill"},
     {"L", "licenses"},      {"m", "distribution"}, {"M", "clusters"},      {"n", "ntasks"},
     {"N", "nodes"},         {"o", "output"},       {"O", "overcommit"},    {"p", "partition"},
     {"q", "qos"},           {"Q", "quiet"},        {"s", "oversubscribe"}, {"S", "core-spec"},
     {"t", "time"},          {"u", "usage"},        {"v", "verbose"},       {"V", "version"},
     {"w", "nodelist"},      {"W", "wait"},         {"x", "exclude"}});
constexpr std::string_view shortSwitches = "hHkOQsuvVW";

/// Each with what to do instead.
constexpr auto bookkeepingOptions =
    std::to_array<Meaning>({{"array", "use --sweep, or --script with an #SBATCH --array line"},
                            {"chdir", "use --cwd or --worker-cwd"},
                            {"clusters", "add a target with --clusters"},
                            {"comment", "Pitwall finds its jobs by their comment"},
                            {"error", "Pitwall keeps the log; --log-dir says where"},
                            {"help", "no job would be queued"},
                            {"no-requeue", "use Pitwall's own --no-requeue"},
                            {"open-mode", "all attempts append to one log"},
                            {"output", "Pitwall keeps the log; --log-dir says where"},
                            {"parsable", "Pitwall reads sbatch's answer itself"},
                            {"quiet", "Pitwall reads sbatch's answer itself"},
                            {"requeue", "use Pitwall's own --requeue"},
                            {"signal", "use --signal-before"},
                            {"test-only", "use --dry-run"},
                            {"usage", "no job would be queued"},
                            {"version", "no job would be queued"},
                            {"wait", "use Pitwall's own --wait"},
                            {"wrap", "the job has its command already"}});

constexpr auto otherKnownOptions =
    std::to_array<std::string_view>({"cpus-per-gpu", "gpus-per-node", "gpus-per-task", "gres", "mem", "mem-per-cpu",
                                     "mem-per-gpu", "ntasks-per-node", "reservation"});

/// sbatch takes any beginning that is not ambiguous.
std::string writtenOut(const std::string& name) {
    if (name == "tasks-per-node")
        return "ntasks-per-node";
    std::vector<std::string_view> known(otherKnownOptions.begin(), otherKnownOptions.end());
    std::ranges::transform(shortOptions, std::back_inserter(known), &Meaning::second);
    std::ranges::transform(bookkeepingOptions, std::back_inserter(known), &Meaning::first);
    std::erase_if(known, [&](std::string_view each) { return !each.starts_with(name); });
    const bool isClear = !known.empty() && std::ranges::count(known, known.front()) == std::ssize(known);
    return isClear ? std::string(known.front()) : name;
}

struct DirectiveWord {
    std::string text;
    int line = 0;
};

[[noreturn]] void refuseWord(const DirectiveWord& word, std::string_view problem) {
    refuseField(word.line > 0 ? "script" : "sbatch",
                fmt::format("{}'{}' {}", word.line > 0 ? fmt::format("line {}: ", word.line) : "",
                            abbreviated(word.text, 60), problem));
}

/// Quotes and backslashes are taken off, and a bare # ends the line. Nothing is expanded.
void addWordsOf(std::string_view text, int line, std::vector<DirectiveWord>& words) {
    char quote = 0;
    bool isInWord = false;
    for (std::size_t index = 0; index < text.size() && (quote != 0 || text[index] != '#'); ++index) {
        const char each = text[index];
        if (quote == 0 && (each == ' ' || each == '\t')) {
            isInWord = false;
            continue;
        }
        if (!std::exchange(isInWord, true))
            words.push_back({{}, line});
        if (each == '\\' && index + 1 < text.size())
            words.back().text += text[++index];
        else if (each == quote || (quote == 0 && (each == '"' || each == '\'')))
            quote = quote == 0 ? each : '\0';
        else
            words.back().text += each;
    }
    if (quote != 0)
        refuseWord({std::string(trimmed(text)), line}, "has a quote that is not closed");
}

void addShortOptions(const DirectiveWord& word, std::vector<SbatchOption>& options) {
    for (std::size_t index = 1; index < word.text.size(); ++index) {
        const std::string letter(1, word.text[index]);
        const auto* known = std::ranges::find(shortOptions, letter, &Meaning::first);
        if (known == shortOptions.end())
            refuseWord(word, "is not an option of sbatch");
        options.push_back({std::string(known->second), {}, word.line});
        if (!mentions(shortSwitches, letter) && index + 1 < word.text.size()) {
            options.back().value = word.text.substr(index + 1);
            return;
        }
    }
}

std::vector<SbatchOption> optionsFrom(const std::vector<DirectiveWord>& words) {
    std::vector<SbatchOption> options;
    for (const DirectiveWord& word : words) {
        const std::string& text = word.text;
        if (printable(text) != text)
            refuseWord(word, "holds a control character");
        if (isAmong(text, {"hetjob", "packjob", ":"}))
            refuseWord(word, "makes a heterogeneous job, which Pitwall cannot follow");
        if (text.starts_with("--")) {
            const auto equals = text.find('=');
            const std::string name = text.substr(0, equals).substr(2);
            if (name.empty() || name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") != std::string::npos)
                refuseWord(word, "is not an option of sbatch");
            options.push_back({writtenOut(name),
                               equals == std::string::npos ? std::nullopt : std::optional(text.substr(equals + 1)),
                               word.line});
        } else if (text.size() > 1 && text.starts_with('-')) {
            addShortOptions(word, options);
        } else if (!options.empty() && !options.back().value) {
            options.back().value = text;
        } else {
            refuseWord(word, "is not an option; one begins with - or --, and a value with a space needs quotes");
        }
    }
    return options;
}

} // namespace

const SbatchOption* Directives::find(std::string_view name) const {
    const auto found = std::ranges::find(options.rbegin(), options.rend(), name, &SbatchOption::name);
    return found == options.rend() ? nullptr : &*found;
}

std::optional<std::string> Directives::valueOf(std::string_view name) const {
    const SbatchOption* option = find(name);
    return option ? option->value : std::nullopt;
}

std::vector<SbatchOption> extraSbatchOptions(const std::vector<std::string>& typed) {
    std::vector<DirectiveWord> words;
    for (const std::string& item : typed) {
        // All that follows the sign is the value, unless that is plainly another option.
        if (item.starts_with("--") && item.find('=') < item.find(' ') && !mentions(item, " --"))
            words.push_back({item});
        else
            addWordsOf(item, 0, words);
    }
    auto options = optionsFrom(words);
    for (const SbatchOption& option : options) {
        if (const auto* kept = std::ranges::find(bookkeepingOptions, option.name, &Meaning::first);
            kept != bookkeepingOptions.end())
            refuseField("sbatch", fmt::format("--{} cannot be passed on: {}", option.name, kept->second));
    }
    return options;
}

bool hasDirectives(std::string_view script) {
    return script.starts_with(directiveMark) || mentions(script, '\n' + std::string(directiveMark));
}

Directives directivesIn(std::string_view script) {
    Directives directives;
    std::vector<DirectiveWord> words;
    bool isPastHead = false;
    for (int number = 1; const std::string& line : split(script, '\n')) {
        const bool isDirective = line.starts_with(directiveMark);
        if (isDirective && !isPastHead)
            addWordsOf(std::string_view(line).substr(directiveMark.size()), number, words);
        else if (trimmed(line).starts_with(directiveMark))
            directives.lateLines.push_back(number);
        isPastHead |= !trimmed(line).empty() && !trimmed(line).starts_with('#');
        ++number;
    }
    directives.options = optionsFrom(words);
    return directives;
}

std::string directiveLine(const SbatchOption& option) {
    const std::string value = option.value.value_or("");
    if (value.find_first_of(" \"'#\\") == std::string::npos)
        return fmt::format("{} {}\n", directiveMark, option.text());
    std::string escaped;
    for (const char each : value)
        escaped += each == '"' || each == '\\' ? std::string{'\\', each} : std::string{each};
    return fmt::format("{} --{}=\"{}\"\n", directiveMark, option.name, escaped);
}

} // namespace pitwall
