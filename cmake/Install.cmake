# The programs find each other side by side, so they all go in one folder, and the command is a link into it.
# The components are the three packages: cli, window and cuda.

include(GNUInstallDirs)
set(programs ${CMAKE_INSTALL_LIBEXECDIR}/pitwall)
set(data ${CMAKE_INSTALL_DATADIR})
set(desktop ${PROJECT_SOURCE_DIR}/packaging/desktop)
set(generated ${PROJECT_BINARY_DIR}/install)

file(MAKE_DIRECTORY ${generated})
file(RELATIVE_PATH link /${CMAKE_INSTALL_BINDIR} /${programs}/pitwall)
file(CREATE_LINK ${link} ${generated}/pitwall SYMBOLIC)
add_custom_command(OUTPUT ${generated}/pitwall.1
    COMMAND ${PROJECT_SOURCE_DIR}/packaging/manual $<TARGET_FILE:pitwall> >${generated}/pitwall.1
    DEPENDS pitwall packaging/manual)
add_custom_target(manual ALL DEPENDS ${generated}/pitwall.1)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME cli)
install(TARGETS pitwall pitwall-actor pitwall-askpass pitwall-engine pitwall-nvml pitwall-supervisor pitwall-sysfs
    DESTINATION ${programs})
# What an earlier build installed there must not go to SSH hosts in this one's name.
foreach(folder portable lib)
    install(CODE "file(REMOVE_RECURSE \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${programs}/${folder}\")")
    install(DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${folder} DESTINATION ${programs} USE_SOURCE_PERMISSIONS OPTIONAL)
endforeach()
install(FILES ${generated}/pitwall TYPE BIN)
install(FILES ${generated}/pitwall.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/completions/pitwall.bash DESTINATION ${data}/bash-completion/completions RENAME pitwall)
install(FILES packaging/completions/pitwall.zsh DESTINATION ${data}/zsh/vendor-completions RENAME _pitwall)
install(FILES packaging/pitwall.service DESTINATION lib/systemd/user)
install(DIRECTORY resources/examples resources/schemas DESTINATION ${data}/pitwall)
install(DIRECTORY docs/ DESTINATION ${data}/doc/pitwall-cli)

if(TARGET pitwall-window)
    set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME window)
    install(TARGETS pitwall-window DESTINATION ${programs})
    install(FILES ${desktop}/pitwall.desktop DESTINATION ${data}/applications)
    install(FILES ${desktop}/pitwall.metainfo.xml DESTINATION ${data}/metainfo RENAME app.pitwall.Pitwall.metainfo.xml)
    install(FILES resources/icons/pitwall.svg DESTINATION ${data}/icons/hicolor/scalable/apps)
endif()
if(TARGET pitwall-cuda-bench)
    install(TARGETS pitwall-cuda-bench DESTINATION ${programs} COMPONENT cuda)
endif()
