lutra_library(power lutra_circuit)
target_link_libraries(lutra_power PRIVATE hwy::hwy)

find_program(LUTRA_YOSYS yosys DOC "The Yosys to use if there is none beside the program")
set_source_files_properties(yosys.cpp PROPERTIES COMPILE_DEFINITIONS LUTRA_YOSYS="${LUTRA_YOSYS}")

# The built-in cell library, as a string literal.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS asap7.cells)
file(READ asap7.cells cells)
file(CONFIGURE OUTPUT asap7_cells.inc CONTENT "R\"cells(@cells@)cells\"\n" @ONLY)
target_include_directories(lutra_power PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
