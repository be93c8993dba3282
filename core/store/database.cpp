#include "core/store/database.h"

#include <fmt/format.h>
#include <sqlite3.h>

namespace pitwall {
namespace {

[[noreturn]] void fail(sqlite3* connection) {
    const std::string cause = sqlite3_errmsg(connection);
    const char* path = sqlite3_db_filename(connection, "main");
    const Error error = failure(fmt::format("Cannot use the database {}: {}", path ? path : "", cause));
    if (const int code = sqlite3_errcode(connection); code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        throw DamagedDatabase(error);
    throw ErrorException(error);
}

void check(int code, sqlite3_stmt* statement) {
    if (code != SQLITE_OK)
        fail(sqlite3_db_handle(statement));
}

} // namespace

Query::~Query() {
    sqlite3_reset(m_statement);
}

bool Query::next() {
    const int code = sqlite3_step(m_statement);
    if (code != SQLITE_ROW && code != SQLITE_DONE)
        fail(sqlite3_db_handle(m_statement));
    return code == SQLITE_ROW;
}

bool Query::isNull(int column) const {
    return sqlite3_column_type(m_statement, column) == SQLITE_NULL;
}

std::int64_t Query::integer(int column) const {
    return sqlite3_column_int64(m_statement, column);
}

double Query::real(int column) const {
    return sqlite3_column_double(m_statement, column);
}

std::string_view Query::text(int column) const {
    const auto* bytes = reinterpret_cast<const char*>(sqlite3_column_text(m_statement, column));
    return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(m_statement, column))};
}

std::string_view Query::blob(int column) const {
    const auto* bytes = static_cast<const char*>(sqlite3_column_blob(m_statement, column));
    return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(m_statement, column))};
}

void Query::bind(int index, Blob value) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): SQLITE_TRANSIENT is such a cast.
    check(sqlite3_bind_blob64(m_statement, index, value.bytes.data(), value.bytes.size(), SQLITE_TRANSIENT),
          m_statement);
}

void Query::bind(int index, std::int64_t value) {
    check(sqlite3_bind_int64(m_statement, index, value), m_statement);
}

void Query::bind(int index, double value) {
    check(sqlite3_bind_double(m_statement, index, value), m_statement);
}

void Query::bind(int index, std::string_view value) {
    const char* bytes = value.empty() ? nullptr : value.data();
    // NOLINTNEXTLINE(performance-no-int-to-ptr): SQLITE_TRANSIENT is such a cast.
    check(sqlite3_bind_text64(m_statement, index, bytes, value.size(), SQLITE_TRANSIENT, SQLITE_UTF8), m_statement);
}

Database::Database(const std::string& path) : m_connection(nullptr, sqlite3_close) {
    sqlite3* connection = nullptr;
    const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    const int code = sqlite3_open_v2(path.c_str(), &connection, flags, nullptr);
    m_connection.reset(connection);
    if (code != SQLITE_OK)
        throw ErrorException(failure(fmt::format("Cannot open the database {}: {}", path, sqlite3_errstr(code))));
    // An engine that was just killed may hold its lock on the file for a moment longer.
    sqlite3_busy_timeout(connection, 3000);
}

Database::~Database() {
    for (const auto& [sql, statement] : m_statements)
        sqlite3_finalize(statement);
}

void Database::script(const char* sql) {
    if (sqlite3_exec(m_connection.get(), sql, nullptr, nullptr, nullptr) != SQLITE_OK)
        fail(m_connection.get());
}

void Database::sync() {
    sqlite3_file* log = nullptr;
    sqlite3_file_control(m_connection.get(), "main", SQLITE_FCNTL_JOURNAL_POINTER, static_cast<void*>(&log));
    if (log && log->pMethods && log->pMethods->xSync(log, SQLITE_SYNC_NORMAL) != SQLITE_OK)
        throw ErrorException(failure(fmt::format("Cannot use the database {}: it cannot be synced",
                                                 sqlite3_db_filename(m_connection.get(), "main"))));
}

std::int64_t Database::bytesInUse() {
    return (number("PRAGMA page_count") - number("PRAGMA freelist_count")) * number("PRAGMA page_size");
}

std::int64_t Database::lastInsertedId() const {
    return sqlite3_last_insert_rowid(m_connection.get());
}

sqlite3_stmt* Database::prepared(const char* sql) {
    sqlite3_stmt*& statement = m_statements[sql];
    if (!statement && sqlite3_prepare_v2(m_connection.get(), sql, -1, &statement, nullptr) != SQLITE_OK)
        fail(m_connection.get());
    return statement;
}

void Database::rollBack() {
    // It fails only when SQLite has already rolled back by itself.
    sqlite3_exec(m_connection.get(), "ROLLBACK", nullptr, nullptr, nullptr);
}

} // namespace pitwall
