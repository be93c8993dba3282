// A job that appends the times of its start and its end to the file that it is given. It lasts long enough that the
// engine syncs for it, as for a real job.

#include "tests/perf/measure.h"

#include <unistd.h>

using pitwall::test::millisecondsOn;

int main(int argc, char** argv) {
    const double start = millisecondsOn(CLOCK_MONOTONIC);
    FILE* file = argc > 1 ? std::fopen(argv[1], "a") : nullptr;
    usleep(110'000);
    return file && std::fprintf(file, "%f %f\n", start, millisecondsOn(CLOCK_MONOTONIC)) > 0 && std::fclose(file) == 0
               ? 0
               : 1;
}
