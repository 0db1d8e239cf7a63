lutra_library(search lutra_power)
