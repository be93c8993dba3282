#pragma once

#include "core/system/file.h"

// The file in which a supervisor keeps an attempt's `AttemptRecord`s.

namespace pitwall {

/// Creates the file with `first` in it, or fails if it exists. A supervisor gives the same inode each new name, as
/// making and freeing one for every job would cost more than starting the job.
Fd createRecordFile(const std::string& path, std::string_view first);

/// Removes the names by which supervisors keep those inodes. It is safe at any time.
void removeAllSpares(const std::string& folder);

/// The entries in the file, or none if a power cut has left an earlier attempt's there.
std::string readRecordFile(const std::string& path);

} // namespace pitwall
