#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pitwall::cuda {

/// Prints the program's findings, a line each, after a mark by which Pitwall knows them. Any thread may use it.
class Reporter {
public:
    explicit Reporter(std::string mark) : m_mark(std::move(mark)) {}

    /// "step 0.25 TEXT"
    void step(double shareDone, std::string_view text) const;
    /// "samples 0 fp32 51.2 51.4"; for a pair of devices, "samples 0>1 peer …".
    void samples(std::string_view devices, std::string_view test, const std::vector<double>& values) const;
    /// "corrupt 0 TEXT", or "corrupt 0>1 TEXT".
    void corruption(std::string_view devices, std::string_view evidence) const;
    /// "error 0 TEXT", with "-" for no device in particular.
    void error(std::string_view devices, std::string_view text) const;
    /// "done"
    void finish() const;

private:
    void print(const std::string& words) const;

    std::string m_mark;
};

} // namespace pitwall::cuda
