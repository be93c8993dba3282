// A job that behaves badly on purpose. Each argument is a step, and it sleeps for good after the last.
//   ignore-term   ignore SIGTERM, as its later children do too
//   setsid        leave the job's session and process group
//   child         fork: the parent sleeps, and the child takes the remaining steps
//   orphan        fork: the parent exits with status 0, and the child takes the remaining steps
//   clear-env     run the remaining steps with an empty environment
//   gpu=UUID      take 2 GiB on a card of the stand-in driver
//   memory=MIB    touch that much memory
//   pid           print "pid N"
//   stop          stop itself
//   burn          print how many CPUs it got while spinning for one and a half seconds, and exit

#include "tests/support/fake_driver_state.h"

#include <chrono>
#include <csignal>
#include <iostream>
#include <vector>

namespace {

[[noreturn]] void sleepForGood() {
    // Not truly for good, in case a failed test leaves it behind.
    sleep(300);
    _exit(0);
}

[[noreturn]] void burn() {
    const auto start = std::chrono::steady_clock::now();
    std::chrono::duration<double> elapsed{};
    while (elapsed.count() < 1.5)
        elapsed = std::chrono::steady_clock::now() - start;
    std::cout << static_cast<double>(std::clock()) / CLOCKS_PER_SEC / elapsed.count() << std::endl;
    _exit(0);
}

} // namespace

int main(int argc, char** argv) {
    std::vector<char> ballast;
    for (int index = 1; index < argc; ++index) {
        const std::string step = argv[index];
        const std::string value = step.substr(step.find('=') + 1);
        if (step == "ignore-term")
            (void)std::signal(SIGTERM, SIG_IGN);
        if (step == "setsid")
            setsid();
        if (step == "child" && fork() != 0)
            sleepForGood();
        if (step == "orphan" && fork() != 0)
            _exit(0);
        if (step == "clear-env")
            execve("/proc/self/exe", argv + index, argv + argc);
        if (step.starts_with("gpu="))
            fake::takeMemory(value, 2ULL << 30);
        if (step.starts_with("memory="))
            ballast.assign(std::stoul(value) << 20, 1);
        if (step == "pid")
            std::cout << "pid " + std::to_string(getpid()) + '\n' << std::flush;
        if (step == "stop")
            (void)std::raise(SIGSTOP);
        if (step == "burn")
            burn();
    }
    sleepForGood();
}
