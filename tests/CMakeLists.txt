# These need no Qt, so that they can be built on a GPU server or copied to one.
pitwall_lean_program(pitwall-cuda-job USES ${CMAKE_DL_LIBS} SOURCES hardware/cuda_job.cpp)
pitwall_lean_program(pitwall-hardware-check USES pitwall_bench nlohmann_json::nlohmann_json
    SOURCES hardware/hardware_check.cpp hardware/vendor_tools.cpp)
add_dependencies(pitwall-hardware-check pitwall pitwall-cuda-job)

function(fake_library target name folder)
    set_target_properties(${target} PROPERTIES
        OUTPUT_NAME ${name} SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/driver-${folder})
    target_link_libraries(${target} PRIVATE pitwall_options)
endfunction()

add_subdirectory(perf)

# Without libFuzzer it is only compiled, so that it does not rot.
add_library(fuzz_parsers OBJECT fuzz/parsers.cpp)
target_link_libraries(fuzz_parsers PUBLIC pitwall_targets_registry pitwall_training)
if(PITWALL_FUZZ)
    add_executable(pitwall-fuzz)
    target_link_libraries(pitwall-fuzz PRIVATE fuzz_parsers -fsanitize=fuzzer)
endif()

if(NOT PITWALL_BUILD_TESTS)
    return()
endif()
find_package(rapidcheck REQUIRED)
# The one for which the tests' modules were installed, whatever comes first on the user's PATH.
find_program(TEST_PYTHON python3 PATHS ${CMAKE_PREFIX_PATH} /usr PATH_SUFFIXES bin NO_DEFAULT_PATH REQUIRED)

# Tests spend their time waiting for processes, so optimising them would only slow the build.
add_compile_options(-O0)

add_executable(unruly support/unruly.cpp)
target_link_libraries(unruly PRIVATE pitwall_options)

add_library(fake_nvml OBJECT support/fake_nvml.cpp)
set_target_properties(fake_nvml PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(fake_nvml PRIVATE pitwall_options nlohmann_json::nlohmann_json)

# A generation of driver is the stand-in without the calls that came later.
function(fake_driver generation)
    set(script ${CMAKE_CURRENT_BINARY_DIR}/driver-${generation}.map)
    list(JOIN ARGN "; " hidden)
    file(CONFIGURE OUTPUT ${script} CONTENT "{ local: ${hidden}; };")
    add_library(fake_nvml_${generation} MODULE $<TARGET_OBJECTS:fake_nvml>)
    target_link_options(fake_nvml_${generation} PRIVATE LINKER:--version-script=${script})
    fake_library(fake_nvml_${generation} nvidia-ml ${generation})
    add_dependencies(unruly fake_nvml_${generation})
endfunction()

fake_driver(current _Z*)
fake_driver(r535 *ProcessDetailList *TemperatureV)
fake_driver(r450 *ProcessDetailList *TemperatureV *ConfCompute* *ClocksEventReasons *MemoryInfo_v2 *Processes_v2 *Processes_v3)
add_library(replayed_nvml MODULE support/replayed_nvml.cpp)
fake_library(replayed_nvml nvidia-ml replayed)
target_link_libraries(replayed_nvml PRIVATE nlohmann_json::nlohmann_json)
add_library(fake_cuda MODULE support/fake_cuda.cpp)
fake_library(fake_cuda cuda current)
add_library(failing_writes MODULE support/failing_writes.cpp)
fake_library(failing_writes failing writes)
add_library(slow_proc MODULE support/slow_proc.cpp)
fake_library(slow_proc slow proc)
add_dependencies(unruly replayed_nvml fake_cuda failing_writes slow_proc)

# These stand for other people's programs and libraries, which no sanitizer is built into.
foreach(stand_in unruly fake_nvml replayed_nvml fake_cuda failing_writes slow_proc)
    target_compile_options(${stand_in} PRIVATE -fno-sanitize=all)
endforeach()
target_link_options(unruly PRIVATE -fno-sanitize=all)

add_library(test_support STATIC
    support/checks.cpp
    support/fake_tpu_api.cpp
    support/loopback_server.cpp
    support/sandbox.cpp
    support/suite.cpp)
target_link_libraries(test_support PUBLIC pitwall_bench pitwall_engine Qt6::Network Qt6::Test)
target_compile_definitions(test_support PUBLIC PITWALL_SOURCE_DIR="${PROJECT_SOURCE_DIR}" PITWALL_PYTHON="${TEST_PYTHON}")
set(test_headers ${PITWALL_COMMON_HEADERS} <QJsonArray> <QJsonDocument> <QJsonObject> <QProcess> <QTemporaryDir> <QTest>)
target_precompile_headers(test_support PRIVATE ${test_headers})

# Each is always compiled, so that it does not rot, but only ThreadSanitizer's build links it.
function(thread_sanitizer_aid name library)
    add_library(${name} OBJECT sanitize/${name}.cpp)
    target_link_libraries(${name} PRIVATE pitwall_options ${ARGN})
    if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
        target_link_libraries(${library} INTERFACE ${name} $<TARGET_OBJECTS:${name}>)
    endif()
endfunction()

thread_sanitizer_aid(clone_as_fork pitwall_system)
if(Qt6_VERSION VERSION_LESS 6.5)
    thread_sanitizer_aid(qt_edges pitwall_ui Qt6::Core)
endif()

include(Suites.cmake)

pitwall_test_program(unit rapidcheck)
target_precompile_headers(unit-tests REUSE_FROM test_support)

pitwall_test_program(engine)
target_precompile_headers(engine-tests REUSE_FROM test_support)
add_dependencies(engine-tests pitwall pitwall-hardware-check unruly)

pitwall_test_program(window pitwall_ui)
target_precompile_headers(window-tests PRIVATE ${test_headers} <QApplication> <QComboBox> <QLabel> <QLineEdit>
    <QMainWindow> <QPlainTextEdit> <QPushButton> <QTableView>)
add_dependencies(window-tests pitwall-window unruly)

file(GLOB_RECURSE suite_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
if(TARGET pitwall_cuda_host)
    add_executable(cuda_bench_on_cpu support/fake_cuda_runtime.cpp)
    target_compile_options(cuda_bench_on_cpu PRIVATE -O2)
    target_link_libraries(cuda_bench_on_cpu PRIVATE pitwall_cuda_host)
    add_dependencies(engine-tests cuda_bench_on_cpu)
else()
    list(REMOVE_ITEM suite_files bench/device_benchmark_test.cpp)
endif()
pitwall_suites(${suite_files})

# These are in Python, as they share their steps with the script that records a release.
if(plain IN_LIST PITWALL_SUITES)
    foreach(class Commands Programs Protocol State Supervisor)
        string(TOLOWER released/${class} name)
        pitwall_test(${name} engine-tests
            ${TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/released/check.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${class})
    endforeach()
    set_tests_properties(released/programs PROPERTIES SKIP_REGULAR_EXPRESSION "OK \\(skipped")
endif()

# NVIDIA's header and its macros stay out of the other suites.
set_source_files_properties(devices/nvml_header_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
file(GLOB nvml_folders ${PROJECT_SOURCE_DIR}/build/nvml/targets/*/include)
find_path(NVML_INCLUDE_DIR nvml.h PATHS ${nvml_folders} NO_DEFAULT_PATH)
if(NVML_INCLUDE_DIR)
    target_include_directories(unit-tests SYSTEM PRIVATE ${NVML_INCLUDE_DIR})
endif()

add_executable(pitwall-cluster-benchmark perf/cluster_benchmark.cpp)
target_link_libraries(pitwall-cluster-benchmark PRIVATE test_support pitwall_ui)
target_precompile_headers(pitwall-cluster-benchmark REUSE_FROM window-tests)
add_dependencies(benchmarks pitwall-cluster-benchmark)
