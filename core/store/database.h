#pragma once

// A thin hold on SQLite. Everything here throws ErrorException.

#include "core/base/clock.h"

#include <algorithm>
#include <map>
#include <memory>
#include <optional>

struct sqlite3;
struct sqlite3_stmt;

namespace pitwall {

/// The file is not a database, or its pages make no sense.
struct DamagedDatabase : ErrorException {
    using ErrorException::ErrorException;
};

/// Bytes to be stored as they are.
struct Blob {
    std::string_view bytes;
};

/// How a time is stored.
inline std::int64_t millisecondsOf(TimePoint time) {
    return time.time_since_epoch().count();
}

/// One execution of a prepared statement. It must not outlive its database.
class Query {
public:
    explicit Query(sqlite3_stmt* statement) : m_statement(statement) {}
    Query(Query&& other) noexcept : m_statement(std::exchange(other.m_statement, nullptr)) {}
    ~Query();

    /// Moves to the next row.
    bool next();
    bool isNull(int column) const;
    std::int64_t integer(int column) const;
    double real(int column) const;
    /// Empty for NULL. Valid until the next row.
    std::string_view text(int column) const;
    std::string_view blob(int column) const;

    void bind(int index, std::int64_t value);
    void bind(int index, double value);
    void bind(int index, Blob value);
    /// Empty text is stored as NULL.
    void bind(int index, std::string_view value);
    template <class Value>
    void bind(int index, const std::optional<Value>& value) {
        value ? bind(index, *value) : bind(index, std::string_view());
    }

private:
    sqlite3_stmt* m_statement;
};

class Database {
public:
    explicit Database(const std::string& path);
    ~Database();

    /// Any number of statements, without parameters.
    void script(const char* sql);

    /// `sql` must be a literal, as its address finds the prepared statement.
    template <class... Values>
    Query query(const char* sql, const Values&... values) {
        Query result(prepared(sql));
        [[maybe_unused]] int index = 0;
        (result.bind(++index, values), ...);
        return result;
    }

    template <class... Values>
    void execute(const char* sql, const Values&... values) {
        query(sql, values...).next();
    }

    /// The first column of the first row, or zero.
    template <class... Values>
    std::int64_t number(const char* sql, const Values&... values) {
        Query row = query(sql, values...);
        return row.next() ? row.integer(0) : 0;
    }
    std::int64_t lastInsertedId() const;
    /// The size of the file, less its free pages.
    std::int64_t bytesInUse();
    /// Syncs transactions that were committed without.
    void sync();
    /// Ends the open transaction, if there is one.
    void rollBack();

    template <class Steps>
    void transaction(Steps&& steps) {
        execute("BEGIN IMMEDIATE");
        try {
            steps();
            execute("COMMIT");
        } catch (...) {
            rollBack();
            throw;
        }
    }

private:
    sqlite3_stmt* prepared(const char* sql);

    std::unique_ptr<sqlite3, int (*)(sqlite3*)> m_connection;
    std::map<const char*, sqlite3_stmt*> m_statements;
};

} // namespace pitwall
