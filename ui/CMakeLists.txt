add_library(pitwall_ui STATIC
    bench/bench_dialogs.cpp
    bench/report_view.cpp
    charts/measurement_chart.cpp
    charts/time_chart.cpp
    dask/dask_cluster_dialog.cpp
    dask/launch_dask_dialog.cpp
    dialogs/device_dialog.cpp
    dialogs/form.cpp
    dialogs/help_dialog.cpp
    dialogs/job_form.cpp
    dialogs/kill_dialog.cpp
    dialogs/launch_dialog.cpp
    dialogs/question.cpp
    dialogs/settings_dialog.cpp
    dialogs/target_section.cpp
    health/chart_panel.cpp
    health/event_list.cpp
    health/lanes.cpp
    health/time_axis.cpp
    main_window.cpp
    models/job_rows.cpp
    models/job_table_model.cpp
    pages/benchmarks_page.cpp
    pages/health_page.cpp
    pages/job_browser.cpp
    preferences.cpp
    session/embedded_engine.cpp
    session/job_catalogue.cpp
    session/job_entry.cpp
    session/session.cpp
    session/timeline_feed.cpp
    targets/add_target_dialog.cpp
    targets/node_controls.cpp
    targets/sign_in_prompt.cpp
    targets/target_dialog.cpp
    theme/theme.cpp
    widgets/banner.cpp
    widgets/controls.cpp
    widgets/device_captions.cpp
    widgets/device_card.cpp
    widgets/device_filter.cpp
    widgets/device_grid.cpp
    widgets/device_map.cpp
    widgets/fact_list.cpp
    widgets/job_actions.cpp
    widgets/job_chart.cpp
    widgets/job_panel.cpp
    widgets/job_table.cpp
    widgets/log_text.cpp
    widgets/log_view.cpp
    widgets/sidebar.cpp
    widgets/task_status.cpp)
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
