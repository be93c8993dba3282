# The libraries are linked statically where the distribution has the archive, so the engine needs libc alone.

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
if(fmt_VERSION MATCHES "^9\\.")
    # As headers alone it adds more than a second to every file.
    add_library(pitwall_fmt STATIC ${CMAKE_CURRENT_LIST_DIR}/fmt.cpp)
    target_include_directories(pitwall_fmt SYSTEM PUBLIC $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
    set_target_properties(pitwall_fmt PROPERTIES POSITION_INDEPENDENT_CODE ON)
else()
    add_library(pitwall_fmt ALIAS fmt::fmt-header-only)
endif()
find_package(nlohmann_json 3.11 REQUIRED)
find_package(CLI11 REQUIRED)

find_path(ASIO_INCLUDE_DIR asio.hpp REQUIRED)
add_library(asio INTERFACE IMPORTED)
target_include_directories(asio INTERFACE ${ASIO_INCLUDE_DIR})
target_link_libraries(asio INTERFACE Threads::Threads)

# libcurl itself is loaded at run time.
find_path(CURL_INCLUDE_DIR curl/curl.h REQUIRED)
add_library(curl_headers INTERFACE IMPORTED)
target_include_directories(curl_headers INTERFACE ${CURL_INCLUDE_DIR})
target_link_libraries(curl_headers INTERFACE ${CMAKE_DL_LIBS})

find_path(UTFCPP_INCLUDE_DIR utf8.h PATH_SUFFIXES utf8cpp REQUIRED)
add_library(utfcpp INTERFACE IMPORTED)
target_include_directories(utfcpp INTERFACE ${UTFCPP_INCLUDE_DIR})

find_path(DATE_INCLUDE_DIR date/date.h REQUIRED)
add_library(date INTERFACE IMPORTED)
target_include_directories(date INTERFACE ${DATE_INCLUDE_DIR})

find_path(SQLITE_INCLUDE_DIR sqlite3.h REQUIRED)
find_library(SQLITE_LIBRARY NAMES libsqlite3.a sqlite3 NAMES_PER_DIR REQUIRED)
add_library(sqlite INTERFACE IMPORTED)
target_include_directories(sqlite INTERFACE ${SQLITE_INCLUDE_DIR})
target_link_libraries(sqlite INTERFACE ${SQLITE_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS})

find_path(MINIZIP_INCLUDE_DIR minizip/zip.h REQUIRED)
find_library(MINIZIP_LIBRARY NAMES libminizip.a minizip NAMES_PER_DIR REQUIRED)
find_library(ZLIB_LIBRARY NAMES libz.a z NAMES_PER_DIR REQUIRED)
add_library(minizip INTERFACE IMPORTED)
target_include_directories(minizip INTERFACE ${MINIZIP_INCLUDE_DIR})
# Qt loads the shared zlib, and a program must not have two.
target_link_libraries(minizip INTERFACE ${MINIZIP_LIBRARY} $<IF:$<BOOL:$<TARGET_PROPERTY:PITWALL_LEAN>>,${ZLIB_LIBRARY},z>)

find_path(LUA_INCLUDE_DIR lua.hpp PATH_SUFFIXES lua5.4 lua-5.4 REQUIRED)
find_library(LUA_LIBRARY NAMES liblua5.4.a lua5.4 lua-5.4 lua NAMES_PER_DIR REQUIRED)
add_library(lua INTERFACE IMPORTED)
target_include_directories(lua INTERFACE ${LUA_INCLUDE_DIR})
target_link_libraries(lua INTERFACE ${LUA_LIBRARY} ${CMAKE_DL_LIBS})

# conda-forge has no archives of these. They lie beside the programs, and go with them to SSH hosts.
if(PITWALL_CONDA)
    file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/lib)
    foreach(library ${SQLITE_LIBRARY} ${MINIZIP_LIBRARY} ${LUA_LIBRARY} ${PITWALL_CONDA}/lib/libz.so)
        execute_process(COMMAND ${CMAKE_OBJDUMP} --private-headers ${library} OUTPUT_VARIABLE headers)
        cmake_path(GET library FILENAME name)
        if(headers MATCHES "SONAME +([^\n]+)")
            set(name ${CMAKE_MATCH_1})
        endif()
        file(COPY_FILE ${library} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/lib/${name} ONLY_IF_DIFFERENT)
    endforeach()
endif()

if(PITWALL_WITH_QT)
    find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets Charts Svg DBus Network Test)
endif()
