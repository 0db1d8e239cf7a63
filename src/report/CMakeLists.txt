lutra_library(report lutra_power)
