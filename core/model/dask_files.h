#pragma once

// The folder through which a Dask cluster's scheduler, workers and clients find and trust each other.

#include "core/model/dask.h"

namespace pitwall {

/// For `--preload`, in both roles. It lets the scheduler be asked to retire the workers of certain jobs.
std::string_view daskPreload();
inline constexpr const char* daskPreloadName = "pitwall_tls.py";
/// The page that retires them. Its path holds the key that the preload finds in `daskKeyVariable`.
std::string daskRetirePath(const DaskRole& role, const std::vector<JobId>& workers);
inline constexpr const char* daskKeyVariable = "PITWALL_DASK_KEY";
/// Not a page of the scheduler's: a cluster with shared files answers it with the scheduler's file and its folder.
inline constexpr const char* daskIdentityPath = "/scheduler.json";

/// The command that makes the certificate.
std::vector<std::string> daskCertificateCommand(const std::string& folder);
/// For both roles, so that only one who can read the folder gets in.
std::vector<std::string> daskFolderOptions(const std::string& folder);
/// The web server has no TLS, so these leave it with the pages that give counts.
std::vector<std::string> daskFolderVariables();

} // namespace pitwall
