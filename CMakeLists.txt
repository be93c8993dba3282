cmake_minimum_required(VERSION 3.22)
project(Pitwall VERSION 0.1.0 DESCRIPTION "Monitor and launcher for GPU jobs" LANGUAGES CXX)

option(PITWALL_WITH_QT "Build the window" ON)
option(PITWALL_BUILD_TESTS "Build the test suites, which need Qt and RapidCheck" OFF)
option(PITWALL_FUZZ "Build the fuzzer, which needs Clang" OFF)
option(PITWALL_WERROR "Treat compiler warnings as errors" OFF)
option(PITWALL_REQUIRE_CUDA "Fail if the device benchmark cannot be built" OFF)
option(PITWALL_STATIC_RUNTIME "Link the C++ runtime into the programs that need no Qt" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(PITWALL_OPTIMISE "-O2" CACHE STRING "Optimisation of a release build; -O0 compiles twice as fast")
set(CMAKE_CXX_FLAGS_RELEASE "${PITWALL_OPTIMISE} -DNDEBUG")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The programs find each other beside their own file.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    # The first setting lets ccache work with precompiled headers; the second shares results between checkouts.
    set(CMAKE_CXX_COMPILER_LAUNCHER
        env CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
        CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)
include(cmake/Layers.cmake)

add_subdirectory(core)
if(PITWALL_WITH_QT)
    add_subdirectory(ui)
endif()
add_subdirectory(app)

include(cmake/Install.cmake)
enable_testing()
add_subdirectory(tests)
