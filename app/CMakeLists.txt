pitwall_lean_program(pitwall USES pitwall_bench pitwall_cloudtpu pitwall_clusters CLI11::CLI11 SOURCES
    cli/bench.cpp
    cli/bench_reports.cpp
    cli/clear.cpp
    cli/command.cpp
    cli/configure.cpp
    cli/control.cpp
    cli/dask.cpp
    cli/devices.cpp
    cli/doctor.cpp
    cli/engine.cpp
    cli/events.cpp
    cli/export.cpp
    cli/history.cpp
    cli/interruption.cpp
    cli/job_options.cpp
    cli/jobs.cpp
    cli/logs.cpp
    cli/main.cpp
    cli/mend.cpp
    cli/output.cpp
    cli/rerun.cpp
    cli/run.cpp
    cli/show.cpp
    cli/target.cpp
    cli/template.cpp
    cli/tpu.cpp
    cli/tpu_options.cpp
    cli/wait.cpp)

pitwall_lean_program(pitwall-engine USES pitwall_engine SOURCES engine_main.cpp)
pitwall_lean_program(pitwall-supervisor USES pitwall_process pitwall_protocol SOURCES supervisor_main.cpp)
pitwall_lean_program(pitwall-nvml USES pitwall_devices SOURCES nvml_main.cpp)
pitwall_lean_program(pitwall-actor USES pitwall_bench SOURCES actor_main.cpp)
pitwall_lean_program(pitwall-askpass USES pitwall_clusters SOURCES askpass_main.cpp)
add_dependencies(pitwall pitwall-actor pitwall-askpass pitwall-engine pitwall-supervisor pitwall-nvml)
if(TARGET pitwall-cuda-bench)
    add_dependencies(pitwall pitwall-cuda-bench)
endif()

if(PITWALL_WITH_QT)
    add_executable(pitwall-window window_main.cpp)
    target_link_libraries(pitwall-window PRIVATE pitwall_ui)
    add_dependencies(pitwall-window pitwall)
endif()
