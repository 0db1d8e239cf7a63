lutra_library(report lutra_power)
target_link_libraries(lutra PRIVATE lutra_report)
