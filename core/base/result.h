#pragma once

#include "core/base/enum_words.h"

#include <array>
#include <exception>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

namespace pitwall {

enum class ErrorKind { Failed, BadInput };

constexpr auto enumNames(ErrorKind) {
    return std::to_array<std::string_view>({"failed", "bad_input"});
}
constexpr auto enumFallback(ErrorKind) {
    return ErrorKind::Failed;
}

/// An expected failure, told in a sentence that names the action, the object and the cause.
struct Error {
    ErrorKind kind = ErrorKind::Failed;
    std::string message;
    /// The input at fault, as its key in a job file, so that a form can point at it.
    std::string field;

    static void describe(auto& self, auto&& key) {
        key("kind", self.kind);
        key("message", self.message);
        key("field", self.field);
    }
};

inline Error failure(std::string message) {
    return {ErrorKind::Failed, std::move(message), {}};
}

inline Error badInput(std::string message, std::string field = {}) {
    return {ErrorKind::BadInput, std::move(message), std::move(field)};
}

/// Carries an Error out of a long run of steps that all fail the same way. `tryCall` turns it back.
class ErrorException : public std::exception {
public:
    explicit ErrorException(Error error) : m_error(std::move(error)) {}
    const Error& error() const { return m_error; }
    const char* what() const noexcept override { return m_error.message.c_str(); }

private:
    Error m_error;
};

/// The value of an operation that has nothing to return.
struct Done {
    static void describe(auto&, auto&&) {}
};

template <class T>
class [[nodiscard]] Result {
public:
    Result(T value) : m_outcome(std::move(value)) {}
    Result(Error error) : m_outcome(std::move(error)) {}

    explicit operator bool() const { return m_outcome.index() == 0; }
    T& operator*() { return std::get<T>(m_outcome); }
    const T& operator*() const { return std::get<T>(m_outcome); }
    T* operator->() { return &**this; }
    const T* operator->() const { return &**this; }
    const Error& error() const { return std::get<Error>(m_outcome); }

    T valueOr(T otherwise) const { return *this ? **this : std::move(otherwise); }

    T orThrow() && {
        if (!*this)
            throw ErrorException(error());
        return std::move(**this);
    }

private:
    std::variant<T, Error> m_outcome;
};

using Status = Result<Done>;

template <class Steps>
auto tryCall(Steps&& steps) -> Result<decltype(steps())> {
    try {
        return steps();
    } catch (const ErrorException& exception) {
        return exception.error();
    }
}

} // namespace pitwall
