# How every Pitwall library and program is declared.

add_library(pitwall_options INTERFACE)
target_include_directories(pitwall_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(pitwall_options INTERFACE PITWALL_VERSION="${PROJECT_VERSION}")
# Designated initialisers leave members out on purpose, which -Wextra would report.
target_compile_options(pitwall_options INTERFACE
    -Wall -Wextra -Wconversion -Wno-missing-field-initializers -ffunction-sections -fdata-sections
    $<$<BOOL:${PITWALL_WERROR}>:-Werror>)
# When it optimises, GCC 12 takes an empty std::optional's payload for a variable that is used uninitialised.
target_compile_options(pitwall_options INTERFACE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
# In a unity build it takes each source file for a header.
target_compile_options(pitwall_options INTERFACE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
# Clang reports the deprecated call inside libstdc++ 12's own stable_sort, and its timestamps would defeat ccache.
target_compile_options(pitwall_options INTERFACE
    "$<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations;SHELL:-Xclang -fno-pch-timestamp>")
# Before glibc 2.34 threads bring a macro, which the precompiled header must have too.
target_link_libraries(pitwall_options INTERFACE pitwall_fmt Threads::Threads)
target_link_options(pitwall_options INTERFACE LINKER:--gc-sections LINKER:--as-needed)

# A program that needs libc alone: it starts faster, and it can be copied to a server.
function(pitwall_lean_program name)
    cmake_parse_arguments(ARG "" "" "USES;SOURCES" ${ARGN})
    add_executable(${name} ${ARG_SOURCES})
    target_link_libraries(${name} PRIVATE pitwall_options ${ARG_USES})
    set_target_properties(${name} PROPERTIES PITWALL_LEAN ON)
    target_precompile_headers(${name} REUSE_FROM pitwall_headers)
    if(PITWALL_STATIC_RUNTIME)
        target_link_options(${name} PRIVATE -static-libstdc++ -static-libgcc)
    endif()
endfunction()

# Nearly every file needs these, and parsing them takes most of a small file's compile time.
set(PITWALL_COMMON_HEADERS <algorithm> <chrono> <functional> <map> <memory> <optional> <set> <string> <variant> <vector>
    <fmt/format.h>)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cpp CONTENT "")
add_library(pitwall_headers OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
target_link_libraries(pitwall_headers PRIVATE pitwall_options)
target_precompile_headers(pitwall_headers PRIVATE ${PITWALL_COMMON_HEADERS})
