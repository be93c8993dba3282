#pragma once

#include "core/targets/cluster/api_json.h"

namespace pitwall {

/// On every object of a run, with the name of its Job.
inline constexpr std::string_view runLabel = "pitwall/run";
inline constexpr std::string_view kueueQueueLabel = "kueue.x-k8s.io/queue-name";
/// Annotations of a pod. All but the first are the Job controller's.
inline constexpr std::string_view firstAttemptKey = "pitwall/first-attempt";
inline constexpr std::string_view completionIndexKey = "batch.kubernetes.io/job-completion-index";
inline constexpr std::string_view failureCountKey = "batch.kubernetes.io/job-index-failure-count";
inline constexpr std::string_view ignoredCountKey = "batch.kubernetes.io/job-index-ignored-failure-count";
inline constexpr int daskPort = 8786;
inline constexpr int daskWebPort = 8787;

std::string jobNameOf(const RemoteBatch& submission, std::size_t index);
/// The Service in front of a Dask cluster's scheduler.
std::string daskServiceName(const DaskRole& role);

/// The headless one by which the pods of a run on several nodes find each other.
std::string serviceNameOf(const RemoteBatch& submission, std::size_t index);

/// All that the submission needs, and if it is a Dask scheduler perhaps one of its workers too.
OrderedJson objectsFor(const ClusterDriver::Context& context, const RemoteBatch& submission, bool withDaskWorker);
/// The one object, or a List of them.
std::string manifestOf(const OrderedJson& objects);

/// With the selectors for its accelerators, Dask's usual image, the v3io mount if the submitter has a key for it, and
/// the variables that such a mount needs.
JobSpec completeForKubernetes(JobSpec spec, const Target& target, const Environment& submitter, const Site& site);

std::vector<std::string> reviewForKubernetes(const Target& target, const JobSpec& spec);

} // namespace pitwall
