#pragma once

#include "core/store/database.h"

namespace pitwall {

enum class Schema { Jobs, History, Metrics, Readings, Usage };

/// Takes the file for this process alone, and brings a new or older database to the current schema. Throws, having
/// changed nothing, if it is newer.
void migrate(Database& database, const std::string& path, Schema schema);

} // namespace pitwall
