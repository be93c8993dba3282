#pragma once

#include "core/store/database.h"

namespace pitwall {

/// Brings a new or older database to the current schema. Throws, having changed nothing, if it is newer.
void migrate(Database& database, const std::string& path);

} // namespace pitwall
