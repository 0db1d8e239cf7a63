lutra_library(circuit lutra_base)
