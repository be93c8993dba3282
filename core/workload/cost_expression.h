#pragma once

#include "core/model/sweep.h"

#include <algorithm>
#include <memory>

struct lua_State;

namespace pitwall {

struct Workload {
    double cost = defaultWorkload;
    /// Why the expression's own value could not be used.
    std::optional<std::string> fault;
};

/// Tells the user of a fault. `runs` is how many of a sweep's runs have one.
std::string workloadWarning(const std::string& fault, std::optional<std::int64_t> runs = {});

/// A Lua expression over a job's parameters. It can reach nothing else, and its steps and memory are limited.
class CostExpression {
public:
    explicit CostExpression(const std::optional<std::string>& text);
    ~CostExpression();

    Workload evaluate(const Bindings& parameters);

    struct Budget;

private:
    std::unique_ptr<Budget> m_budget;
    lua_State* m_lua = nullptr;
    std::optional<std::string> m_lastingFault;
};

} // namespace pitwall
