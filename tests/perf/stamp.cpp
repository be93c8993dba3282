// stamp FILE MILLISECONDS: a job that lasts so long, and appends the times of its start and its end to the file.

#include "tests/perf/measure.h"

#include <thread>

using pitwall::test::millisecondsOn;

int main(int argc, char** argv) {
    const double start = millisecondsOn(CLOCK_MONOTONIC);
    FILE* file = argc == 3 ? std::fopen(argv[1], "a") : nullptr;
    if (!file)
        return 1;
    std::this_thread::sleep_for(std::chrono::milliseconds(std::stoi(argv[2])));
    return std::fprintf(file, "%f %f\n", start, millisecondsOn(CLOCK_MONOTONIC)) > 0 && std::fclose(file) == 0 ? 0 : 1;
}
