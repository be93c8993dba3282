#include "core/bench/cuda/reporter.h"

#include <cstdio>
#include <fmt/ranges.h>

namespace pitwall::cuda {

void Reporter::print(const std::string& words) const {
    fmt::print("{} {}\n", m_mark, words);
    (void)std::fflush(stdout);
}

void Reporter::step(double shareDone, std::string_view text) const {
    print(fmt::format("step {:.3f} {}", shareDone, text));
}

void Reporter::samples(std::string_view devices, std::string_view test, const std::vector<double>& values) const {
    print(fmt::format("samples {} {} {:.6g}", devices, test, fmt::join(values, " ")));
}

void Reporter::corruption(std::string_view devices, std::string_view evidence) const {
    print(fmt::format("corrupt {} {}", devices, evidence));
}

void Reporter::error(std::string_view devices, std::string_view text) const {
    print(fmt::format("error {} {}", devices, text));
}

void Reporter::finish() const {
    print("done");
}

} // namespace pitwall::cuda
