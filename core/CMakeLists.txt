# The layers from the bottom up. None of them may use Qt.

pitwall_layer(model USES nlohmann_json::nlohmann_json SOURCES
    model/clock.cpp
    model/cluster_options.cpp
    model/dask.cpp
    model/device.cpp
    model/device_facts.cpp
    model/environment.cpp
    model/job.cpp
    model/job_edit.cpp
    model/job_facts.cpp
    model/job_spec.cpp
    model/json_codec.cpp
    model/json_writer.cpp
    model/machine.cpp
    model/model_json.cpp
    model/placeholders.cpp
    model/quantity.cpp
    model/resources.cpp
    model/shell_words.cpp
    model/sweep.cpp
    model/sweep_progress.cpp
    model/target.cpp
    model/target_fields.cpp
    model/text.cpp
    model/timeline.cpp
    model/tpu.cpp)

pitwall_layer(system ABOVE model USES asio curl_headers SOURCES
    system/command_queue.cpp
    system/event_loop.cpp
    system/file.cpp
    system/frame.cpp
    system/http.cpp
    system/identity.cpp
    system/spawn.cpp
    system/state_paths.cpp
    system/unix_socket.cpp)

pitwall_layer(protocol ABOVE system USES nlohmann_json::nlohmann_json SOURCES
    protocol/client.cpp
    protocol/cluster_json.cpp
    protocol/diagnosis.cpp
    protocol/health_json.cpp
    protocol/history_report.cpp
    protocol/protocol_json.cpp
    protocol/report.cpp)

pitwall_layer(jobfile ABOVE protocol USES nlohmann_json::nlohmann_json SOURCES
    jobfile/job_file.cpp
    jobfile/json_document.cpp
    jobfile/spec_builder.cpp
    jobfile/text_file.cpp)

pitwall_layer(cloudtpu ABOVE system USES nlohmann_json::nlohmann_json SOURCES
    cloudtpu/api_json.cpp
    cloudtpu/api_session.cpp
    cloudtpu/tpu_address.cpp
    cloudtpu/tpu_client.cpp)

pitwall_layer(store ABOVE model USES sqlite nlohmann_json::nlohmann_json SOURCES
    store/database.cpp
    store/history_store.cpp
    store/migrations.cpp
    store/series_store.cpp
    store/span_store.cpp
    store/store.cpp
    store/store_json.cpp)

pitwall_layer(process ABOVE system USES nlohmann_json::nlohmann_json SOURCES
    process/cgroup.cpp
    process/desktop_environment.cpp
    process/device_locks.cpp
    process/limit_watch.cpp
    process/log_reader.cpp
    process/logout.cpp
    process/process_table.cpp
    process/python_environment.cpp
    process/record_file.cpp
    process/run_record.cpp
    process/supervised_job.cpp
    process/supervisor.cpp
    process/survivors.cpp
    process/terminal_screen.cpp)

pitwall_layer(clusters ABOVE process protocol USES nlohmann_json::nlohmann_json SOURCES
    clusters/cluster.cpp
    clusters/dask.cpp
    clusters/job_script.cpp
    clusters/kubernetes/kubernetes.cpp
    clusters/kubernetes/manifest.cpp
    clusters/kubernetes/objects.cpp
    clusters/ray/job_request.cpp
    clusters/ray/package.cpp
    clusters/ray/ray.cpp
    clusters/shell.cpp
    clusters/sign_in.cpp
    clusters/slots.cpp
    clusters/slurm/batch_script.cpp
    clusters/slurm/run_follower.cpp
    clusters/slurm/slurm.cpp
    clusters/slurm/slurm_shell.cpp
    clusters/slurm/slurm_text.cpp
    clusters/ssh/nvidia_smi.cpp
    clusters/ssh/remote_engine.cpp
    clusters/ssh/ssh_host.cpp
    clusters/target_setup.cpp
    clusters/tool.cpp)
pitwall_layer(devices ABOVE process USES protozero nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS} SOURCES
    devices/devices_json.cpp
    devices/host_sampler.cpp
    devices/nvml/card_roster.cpp
    devices/nvml/nvml_gpus.cpp
    devices/nvml/nvml_reader.cpp
    devices/nvml/nvml_sensors.cpp
    devices/simulated_gpus.cpp
    devices/tpu/chip_discovery.cpp
    devices/tpu/libtpu_metrics.cpp
    devices/tpu/tpu_chips.cpp)

pitwall_layer(workload ABOVE model USES lua nlohmann_json::nlohmann_json SOURCES
    workload/cost_expression.cpp
    workload/throughput.cpp)

pitwall_layer(health ABOVE model SOURCES
    health/alert_book.cpp
    health/device_conditions.cpp
    health/failure_cause.cpp
    health/host_conditions.cpp
    health/job_conditions.cpp
    health/node_conditions.cpp)

pitwall_layer(scheduler ABOVE workload SOURCES
    scheduler/dispatch.cpp
    scheduler/forecast.cpp
    scheduler/resource_pool.cpp
    scheduler/scheduler.cpp
    scheduler/waiting_reason.cpp)

pitwall_layer(targets ABOVE cloudtpu clusters devices health protocol scheduler store SOURCES
    targets/cloud_tpu/node_watcher.cpp
    targets/cloud_tpu/worker_commands.cpp
    targets/cluster/cluster_desk.cpp
    targets/cluster/cluster_link.cpp
    targets/cluster/clusters.cpp
    targets/cluster/dask_keeper.cpp
    targets/cluster/handovers.cpp
    targets/cluster/picture.cpp
    targets/cluster/round.cpp
    targets/local/admission.cpp
    targets/local/clearing.cpp
    targets/local/configuration.cpp
    targets/local/device_monitor.cpp
    targets/local/health_keeper.cpp
    targets/local/inventory.cpp
    targets/local/job_meter.cpp
    targets/local/job_runner.cpp
    targets/local/job_view.cpp
    targets/local/journal.cpp
    targets/local/launch_order.cpp
    targets/local/local_queue.cpp
    targets/local/outcome.cpp
    targets/local/placement_checks.cpp
    targets/local/recorder.cpp
    targets/local/start_clearance.cpp
    targets/local/stray_processes.cpp
    targets/local/supervisor_pool.cpp)

pitwall_layer(bench ABOVE health jobfile USES nlohmann_json::nlohmann_json SOURCES
    bench/actors.cpp
    bench/bench_context.cpp
    bench/bench_json.cpp
    bench/bench_report.cpp
    bench/comparison.cpp
    bench/device_benchmark.cpp
    bench/job_benchmark.cpp
    bench/report_file.cpp
    bench/report_history.cpp
    bench/reserved_run.cpp
    bench/round_script.cpp
    bench/scheduler_benchmark.cpp
    bench/scratch_queue.cpp
    bench/statistics.cpp)
add_subdirectory(bench/cuda)

pitwall_layer(engine ABOVE targets SOURCES
    engine/cluster_requests.cpp
    engine/engine.cpp
    engine/notifier.cpp
    engine/requests.cpp
    engine/server.cpp
    engine/subscriptions.cpp)
