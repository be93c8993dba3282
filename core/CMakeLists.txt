# The layers from the bottom up. None of them may use Qt.

set(json nlohmann_json::nlohmann_json)

pitwall_layer(base USES date utfcpp ${json})
pitwall_layer(model ABOVE base USES ${json})
pitwall_layer(system ABOVE model USES asio curl_headers)
pitwall_layer(display ABOVE model)
pitwall_layer(input ABOVE model USES utfcpp ${json})
pitwall_layer(protocol ABOVE model USES ${json})
pitwall_layer(store ABOVE system USES sqlite ${json})
pitwall_layer(logs ABOVE system)
pitwall_layer(process ABOVE logs USES ${json})

pitwall_layer(code ABOVE system)
pitwall_layer(training ABOVE process store)

pitwall_layer(devices ABOVE process USES ${json})
pitwall_layer(devices/host ABOVE devices)
pitwall_layer(devices/nvml ABOVE devices/host USES ${CMAKE_DL_LIBS})
pitwall_layer(devices/sysfs ABOVE devices/host)
pitwall_layer(devices/amd ABOVE devices/sysfs)
pitwall_layer(devices/intel ABOVE devices/sysfs)
pitwall_layer(devices/tpu ABOVE devices/sysfs)
pitwall_layer(devices/simulated ABOVE devices/nvml devices/tpu)

pitwall_layer(workload ABOVE model USES lua ${json})
pitwall_layer(health ABOVE model)
pitwall_layer(scheduler ABOVE display workload)
pitwall_layer(client ABOVE code display input process protocol USES ${json})
pitwall_layer(monitor ABOVE devices/host health protocol scheduler store)

pitwall_layer(targets ABOVE client logs monitor)
pitwall_layer(targets/cluster ABOVE targets USES ${json})
pitwall_layer(targets/ssh ABOVE targets/cluster devices/amd USES ${json})
pitwall_layer(targets/slurm ABOVE targets/cluster)
pitwall_layer(targets/kubernetes ABOVE targets/cluster USES ${json})
pitwall_layer(targets/ray ABOVE targets/cluster USES minizip ${json})
pitwall_layer(targets/local ABOVE targets)
pitwall_layer(targets/cloud_tpu ABOVE targets/local USES ${json})
pitwall_layer(targets/registry ABOVE targets/cloud_tpu targets/kubernetes targets/ray targets/slurm targets/ssh
    devices/intel devices/simulated USES ${json})

pitwall_layer(queue ABOVE targets training)
pitwall_layer(dask ABOVE queue targets/kubernetes USES ${json})
pitwall_layer(bench ABOVE client health workload USES ${json})
pitwall_check_layer(core/bench/cuda)
add_subdirectory(bench/cuda)

pitwall_layer(engine/server ABOVE queue)
pitwall_layer(engine/requests ABOVE engine/server dask targets/local)
pitwall_layer(engine ABOVE engine/requests targets/registry)
pitwall_require_layers()
