# The layers from the bottom up. The kit knows no job, no device and no session.
pitwall_check_layer(ui/kit core/base)
pitwall_check_layer(ui/charts ui/kit core/model)
pitwall_check_layer(ui/session ui/charts core/bench core/engine)
pitwall_check_layer(ui/settings ui/session)
pitwall_check_layer(ui/targets ui/session)
pitwall_check_layer(ui/devices ui/targets)
pitwall_check_layer(ui/jobs ui/settings)
pitwall_check_layer(ui/results ui/jobs)
pitwall_check_layer(ui/launch ui/session)
pitwall_check_layer(ui/health ui/settings)
pitwall_check_layer(ui/dask ui/session)
pitwall_check_layer(ui/bench ui/launch)
pitwall_check_layer(ui/usage ui/session)
pitwall_check_layer(ui/target_page ui/devices ui/jobs ui/usage)
pitwall_check_layer(ui ui/bench ui/dask ui/health ui/results ui/target_page)
pitwall_require_layers()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(pitwall_ui STATIC ${sources})
# A header with no source file must be named for moc to see it.
target_sources(pitwall_ui PRIVATE session/long_task.h)
set_target_properties(pitwall_ui PROPERTIES AUTOMOC ON)
target_link_libraries(pitwall_ui
    PUBLIC pitwall_bench pitwall_engine Qt6::Widgets
    PRIVATE Qt6::Charts Qt6::DBus Qt6::Svg nlohmann_json::nlohmann_json)
target_precompile_headers(pitwall_ui PRIVATE ${PITWALL_COMMON_HEADERS} <QBoxLayout> <QDialog> <QLabel> <QLineEdit>
    <QMenu> <QPainter> <QPlainTextEdit> <QPushButton> <QThreadPool> <QTimer> <mutex> <thread>)

set(resources icons/check.svg icons/chevron.svg icons/pitwall.svg themes/dark.json themes/light.json themes/style.qss)
list(TRANSFORM resources PREPEND ${PROJECT_SOURCE_DIR}/resources/)
qt_add_resources(pitwall_ui pitwall PREFIX / BASE ${PROJECT_SOURCE_DIR}/resources FILES ${resources})
