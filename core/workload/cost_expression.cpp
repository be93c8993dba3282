#include "core/workload/cost_expression.h"

#include "core/base/text.h"

#include <fmt/format.h>
#include <lua.hpp>
#include <nlohmann/json.hpp>

#include <cmath>

// Lua reports errors by longjmp, so no function that it calls may hold an object with a destructor.

namespace pitwall {

struct CostExpression::Budget {
    std::size_t bytes = 0;
    int stepsThisRun = 0;
    std::int64_t stepsInAll = 0;
    int overflows = 0;
};

namespace {

using Json = nlohmann::json;

constexpr std::size_t maxBytes = std::size_t{32} << 20;
constexpr int stepsPerCheck = 1000;
constexpr int maxStepsPerRun = 1'000'000;
// A sweep is evaluated while the engine waits, so an endless loop must not be paid for once for every run.
constexpr std::int64_t maxStepsInAll = 50'000'000;
// The same goes for one that fills the memory.
constexpr int maxOverflows = 10;
constexpr int maxNesting = 32;

/// A parameter's value as a flat list of instructions, made before Lua is entered.
struct Token {
    enum class Kind { Nil, Boolean, Number, Text, Table, Assign };
    Kind kind;
    double number = 0;
    std::string text;
};

void flatten(const Json& value, std::vector<Token>& tokens, int depth) {
    if (value.is_structured() && depth < maxNesting) {
        tokens.push_back({Token::Kind::Table});
        double index = 0;
        for (const auto& item : value.items()) {
            tokens.push_back(value.is_array() ? Token{Token::Kind::Number, ++index}
                                              : Token{Token::Kind::Text, 0, item.key()});
            flatten(item.value(), tokens, depth + 1);
            tokens.push_back({Token::Kind::Assign});
        }
    } else if (value.is_string()) {
        tokens.push_back({Token::Kind::Text, 0, value.get<std::string>()});
    } else if (value.is_number()) {
        tokens.push_back({Token::Kind::Number, value.get<double>()});
    } else if (value.is_boolean()) {
        tokens.push_back({Token::Kind::Boolean, value.get<bool>() ? 1.0 : 0.0});
    } else {
        tokens.push_back({Token::Kind::Nil});
    }
}

std::vector<Token> tokensFor(const Bindings& parameters) {
    std::vector<Token> tokens;
    for (const auto& [name, text] : parameters) {
        const Json value = Json::parse(text, nullptr, false);
        tokens.push_back({Token::Kind::Text, 0, name});
        if (value.is_discarded())
            tokens.push_back({Token::Kind::Text, 0, text});
        else
            flatten(value, tokens, 0);
        tokens.push_back({Token::Kind::Assign});
    }
    return tokens;
}

void* allocate(void* owner, void* block, std::size_t oldSize, std::size_t newSize) {
    auto& budget = *static_cast<CostExpression::Budget*>(owner);
    const std::size_t held = block ? oldSize : 0;
    if (newSize > held && newSize - held > maxBytes - budget.bytes)
        return nullptr;
    budget.bytes += newSize - held;
    if (newSize > 0)
        return std::realloc(block, newSize);
    std::free(block);
    return nullptr;
}

void countSteps(lua_State* lua, lua_Debug*) {
    void* owner = nullptr;
    lua_getallocf(lua, &owner);
    auto& budget = *static_cast<CostExpression::Budget*>(owner);
    budget.stepsThisRun += stepsPerCheck;
    budget.stepsInAll += stepsPerCheck;
    if (budget.stepsThisRun > maxStepsPerRun || budget.stepsInAll > maxStepsInAll)
        luaL_error(lua, "it takes too many steps");
}

int length(lua_State* lua) {
    lua_Integer count = 0;
    if (lua_type(lua, 1) == LUA_TSTRING) {
        count = luaL_len(lua, 1);
    } else {
        luaL_checktype(lua, 1, LUA_TTABLE);
        for (lua_pushnil(lua); lua_next(lua, 1) != 0; lua_pop(lua, 1))
            ++count;
    }
    lua_pushnumber(lua, static_cast<lua_Number>(count));
    return 1;
}

int sum(lua_State* lua) {
    luaL_checktype(lua, 1, LUA_TTABLE);
    lua_Number total = 0;
    for (lua_pushnil(lua); lua_next(lua, 1) != 0; lua_pop(lua, 1))
        total += luaL_checknumber(lua, -1);
    lua_pushnumber(lua, total);
    return 1;
}

/// Returns the metatable that gives each run's parameters the functions behind them.
int buildLibrary(lua_State* lua) {
    lua_newtable(lua);
    luaopen_math(lua);
    for (const char* name : {"random", "randomseed"}) {
        lua_pushnil(lua);
        lua_setfield(lua, -2, name);
    }
    lua_pushcfunction(lua, length);
    lua_setfield(lua, -2, "len");
    lua_pushcfunction(lua, sum);
    lua_setfield(lua, -2, "sum");
    lua_pushvalue(lua, -1);
    lua_setfield(lua, -2, "math");
    lua_setfield(lua, -2, "__index");
    return 1;
}

/// Takes the expression, the library and the tokens.
int runExpression(lua_State* lua) {
    const auto& tokens = *static_cast<const std::vector<Token>*>(lua_touserdata(lua, 3));
    luaL_checkstack(lua, 2 * maxNesting + 8, nullptr);
    lua_newtable(lua);
    for (const Token& token : tokens) {
        switch (token.kind) {
        case Token::Kind::Nil:
            lua_pushnil(lua);
            break;
        case Token::Kind::Boolean:
            lua_pushboolean(lua, token.number != 0);
            break;
        case Token::Kind::Number:
            lua_pushnumber(lua, token.number);
            break;
        case Token::Kind::Text:
            lua_pushlstring(lua, token.text.data(), token.text.size());
            break;
        case Token::Kind::Table:
            lua_newtable(lua);
            break;
        case Token::Kind::Assign:
            lua_rawset(lua, -3);
            break;
        }
    }
    lua_pushvalue(lua, 2);
    lua_setmetatable(lua, -2);
    lua_setupvalue(lua, 1, 1);
    lua_settop(lua, 1);
    lua_call(lua, 0, 1);
    return 1;
}

std::string errorOnTop(lua_State* lua) {
    constexpr std::string_view position = "expression:1: ";
    std::string_view message = lua_isstring(lua, -1) ? lua_tostring(lua, -1) : "it failed";
    if (message.starts_with(position))
        message.remove_prefix(position.size());
    return abbreviated(message, 200);
}

} // namespace

CostExpression::CostExpression(const std::optional<std::string>& text) : m_budget(std::make_unique<Budget>()) {
    if (!text || !(m_lua = lua_newstate(allocate, m_budget.get())))
        return;
    lua_sethook(m_lua, countSteps, LUA_MASKCOUNT, stepsPerCheck);
    const std::string source = "return " + *text;
    bool ready = luaL_loadbufferx(m_lua, source.data(), source.size(), "=expression", "t") == LUA_OK;
    if (ready) {
        lua_pushcfunction(m_lua, buildLibrary);
        ready = lua_pcall(m_lua, 0, 1, 0) == LUA_OK;
    }
    if (!ready)
        m_lastingFault = errorOnTop(m_lua);
}

CostExpression::~CostExpression() {
    if (m_lua)
        lua_close(m_lua);
}

Workload CostExpression::evaluate(const Bindings& parameters) {
    if (!m_lua || m_lastingFault)
        return {.fault = m_lastingFault};

    std::vector<Token> tokens = tokensFor(parameters);
    m_budget->stepsThisRun = 0;
    lua_settop(m_lua, 2);
    lua_pushcfunction(m_lua, runExpression);
    lua_pushvalue(m_lua, 1);
    lua_pushvalue(m_lua, 2);
    lua_pushlightuserdata(m_lua, &tokens);
    if (const int status = lua_pcall(m_lua, 3, 1, 0); status != LUA_OK) {
        if (status == LUA_ERRMEM && ++m_budget->overflows == maxOverflows)
            m_lastingFault = errorOnTop(m_lua);
        return {.fault = errorOnTop(m_lua)};
    }
    if (lua_type(m_lua, -1) != LUA_TNUMBER)
        return {.fault = fmt::format("it gives {}, not a number", luaL_typename(m_lua, -1))};
    const double cost = lua_tonumber(m_lua, -1);
    if (!std::isfinite(cost) || cost < 0)
        return {.fault = fmt::format("it gives {:g}, but a cost must be finite and not negative", cost)};
    return {cost};
}

std::string workloadWarning(const std::string& fault, std::optional<std::int64_t> runs) {
    return fmt::format("The workload is taken as {:g}{}, because the expression failed: {}.", defaultWorkload,
                       runs ? " for " + counted(*runs, "run") : "", fault);
}

} // namespace pitwall
