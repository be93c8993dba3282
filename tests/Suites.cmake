# Every *_test.cpp is a suite, whose PITWALL_SUITE line names its program and its kind; see support/suite.h.

set(PITWALL_SUITES "plain;threaded;cluster" CACHE STRING "The kinds of suite to build")
add_custom_target(suites)

# pitwall_test_program(NAME [library...]) declares NAME-tests.
function(pitwall_test_program name)
    add_executable(${name}-tests support/main.cpp)
    # Without the second, moc and so every file would wait for the programs that the suites only run.
    set_target_properties(${name}-tests PROPERTIES AUTOMOC ON AUTOGEN_ORIGIN_DEPENDS OFF)
    target_link_libraries(${name}-tests PRIVATE test_support ${ARGN})
endfunction()

# pitwall_test(NAME PROGRAM COMMAND...). The window's suites take longest and so start first, and the engine's next.
function(pitwall_test name program)
    set(quickest_first unit-tests engine-tests window-tests)
    list(FIND quickest_first ${program} cost)
    add_test(NAME ${name} COMMAND ${ARGN})
    set_tests_properties(${name} PROPERTIES TIMEOUT 600 LABELS ${program} COST ${cost})
endfunction()

# pitwall_suites(FILE...) puts each into its program. CTest runs those that need no cluster, and tests/suite in the
# build folder runs any of them.
function(pitwall_suites)
    foreach(file IN LISTS ARGN)
        file(STRINGS ${file} line REGEX "^PITWALL_SUITE")
        if(NOT line MATCHES "^PITWALL_SUITE\\([A-Za-z0-9]+, (unit|engine|window)(, (threaded|cluster))?\\)$")
            message(FATAL_ERROR "tests/${file} needs a line PITWALL_SUITE(Class, unit|engine|window[, threaded|cluster])")
        endif()
        set(program ${CMAKE_MATCH_1}-tests)
        set(kind "${CMAKE_MATCH_3}")
        if(NOT kind)
            set(kind plain)
        endif()
        if(NOT kind IN_LIST PITWALL_SUITES)
            continue()
        endif()

        string(REGEX REPLACE "_test.cpp$" "" suite ${file})
        target_sources(${program} PRIVATE ${file})
        add_dependencies(suites ${program})
        string(APPEND PROGRAM_OF_SUITE "${suite}) program=${program} ;;\n")
        if(NOT kind STREQUAL cluster)
            pitwall_test(${suite} ${program} ${program} ${suite})
        endif()
    endforeach()
    configure_file(suite.in suite @ONLY)
endfunction()
