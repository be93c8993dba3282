file(GLOB commands CONFIGURE_DEPENDS cli/*.cpp)
pitwall_lean_program(pitwall
    USES pitwall_bench pitwall_dask pitwall_targets_registry CLI11::CLI11 SOURCES ${commands})

pitwall_lean_program(pitwall-engine USES pitwall_engine SOURCES engine_main.cpp)
pitwall_lean_program(pitwall-supervisor USES pitwall_process pitwall_client SOURCES supervisor_main.cpp)
pitwall_lean_program(pitwall-nvml USES pitwall_devices_nvml SOURCES nvml_main.cpp)
pitwall_lean_program(pitwall-sysfs USES pitwall_devices_amd pitwall_devices_intel pitwall_devices_tpu SOURCES sysfs_main.cpp)
pitwall_lean_program(pitwall-actor USES pitwall_bench SOURCES actor_main.cpp)
pitwall_lean_program(pitwall-askpass USES pitwall_targets_cluster SOURCES askpass_main.cpp)
add_dependencies(pitwall pitwall-actor pitwall-askpass pitwall-engine pitwall-supervisor pitwall-nvml pitwall-sysfs)
# What packaging/portable built is stale once any of these has changed.
foreach(program pitwall pitwall-engine pitwall-nvml pitwall-supervisor pitwall-sysfs)
    add_custom_command(TARGET ${program} POST_BUILD COMMAND ${CMAKE_COMMAND} -E rm -rf ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/portable)
endforeach()
if(TARGET pitwall-cuda-bench)
    add_dependencies(pitwall pitwall-cuda-bench)
endif()

if(PITWALL_WITH_QT)
    add_executable(pitwall-window window_main.cpp)
    target_link_libraries(pitwall-window PRIVATE pitwall_ui)
    add_dependencies(pitwall-window pitwall)
endif()
