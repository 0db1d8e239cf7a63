lutra_library(data lutra_base)
