#include "core/model/launcher.h"

#include "core/base/text.h"

#include <algorithm>

namespace pitwall {
namespace {

const std::vector<Launcher>& launchers() {
    static const std::vector<Launcher> all{
        {.name = "torchrun",
         .modules = {"torch.distributed.run", "torch.distributed.launch"},
         .countOptions = {"--nproc-per-node"},
         .portOptions = {"--master_port"},
         .readsPort = true},
        {.name = "accelerate",
         .subcommand = "launch",
         .modules = {"accelerate.commands.launch"},
         .countOptions = {"--num-processes"},
         .cardOptions = {"--gpu-ids"},
         .portOptions = {"--main_process_port"}},
        {.name = "deepspeed",
         .modules = {"deepspeed.launcher.runner"},
         .cardOptions = {"--num-gpus", "--num-accelerators", "--include", "-i", "--exclude", "-e"},
         .portOptions = {"--master_port"}},
        {.name = "fabric", .subcommand = "run", .countOptions = {"--devices"}, .portOptions = {"--main-port"}}};
    return all;
}

bool isSameOption(std::string_view one, std::string_view other) {
    const auto plain = [](char c) { return c == '_' ? '-' : c; };
    return std::ranges::equal(one, other, {}, plain, plain);
}

std::vector<LauncherCall::Option> optionsIn(std::span<const ShellWord> words) {
    std::vector<LauncherCall::Option> options;
    for (auto word = words.begin(); word != words.end() && word->text.starts_with('-'); ++word) {
        const std::string_view text = word->text;
        const auto equals = text.find('=');
        LauncherCall::Option option{text.substr(0, equals), {}, word->begin};
        const auto next = word + 1;
        const bool namesScript = isAmong(option.name, {"-m", "--module", "--no-python", "--no_python"});
        if (equals != std::string_view::npos)
            option.value = text.substr(equals + 1);
        else if (!namesScript && next != words.end() && !next->text.starts_with('-') && !next->text.ends_with(".py"))
            option.value = (++word)->text;
        option.end = word->end;
        options.push_back(std::move(option));
    }
    return options;
}

} // namespace

const LauncherCall::Option* LauncherCall::find(std::span<const std::string_view> names) const {
    const auto found = std::ranges::find_first_of(options, names, isSameOption, &Option::name);
    return found == options.end() ? nullptr : &*found;
}

std::optional<std::int64_t> LauncherCall::processCount() const {
    const Option* option = find(launcher->countOptions);
    return option ? parseInteger(option->value) : std::nullopt;
}

std::optional<LauncherCall> launcherIn(const ShellCommand& command) {
    const auto words = command.invocation();
    // Behind `uv run`, `conda run`, `srun` and the like it can be any word.
    const bool isWrapped = isAmong(command.program(), {"uv", "poetry", "pixi", "conda", "mamba", "micromamba", "srun",
                                                       "timeout", "taskset", "numactl"});
    for (std::size_t at = 0; at < words.size(); ++at) {
        for (const Launcher& launcher : launchers()) {
            const bool isModule =
                at > 0 && words[at - 1].text == "-m" && std::ranges::count(launcher.modules, words[at].text) > 0;
            const bool isProgram = (at == 0 || isWrapped) && fileName(words[at].text) == launcher.name;
            const std::size_t last = at + (isProgram && !launcher.subcommand.empty() ? 1 : 0);
            if (isModule ||
                (isProgram && (last == at || (last < words.size() && words[last].text == launcher.subcommand))))
                return LauncherCall{&launcher, words[last].end, optionsIn(words.subspan(last + 1))};
        }
    }
    return std::nullopt;
}

} // namespace pitwall
