lutra_library(power lutra_circuit)
