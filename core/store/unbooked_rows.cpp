// The part of Store that holds attempts until the ledger has them.

#include "core/store/store.h"

#include "core/base/json.h"

namespace pitwall {

void Store::addUnbooked(const UsageEntry& entry) {
    m_database.execute("INSERT INTO unbooked (body) VALUES (?)", encode(entry));
}

std::vector<Store::Unbooked> Store::unbooked(int limit) {
    std::vector<Unbooked> all;
    for (Query rows = m_database.query("SELECT * FROM unbooked ORDER BY id LIMIT ?", std::int64_t{limit});
         rows.next();) {
        auto entry = decode<UsageEntry>(rows.text(3));
        all.push_back({rows.integer(0), JobId{rows.integer(1)}, static_cast<int>(rows.integer(2)),
                       entry ? std::optional(std::move(*entry)) : std::nullopt});
    }
    return all;
}

void Store::removeUnbooked(std::int64_t lastRow) {
    m_database.execute("DELETE FROM unbooked WHERE id <= ?", lastRow);
}

} // namespace pitwall
