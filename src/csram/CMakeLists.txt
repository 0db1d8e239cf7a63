lutra_require(tomlplusplus)
lutra_library(csram lutra_report lutra_graph lutra_llm)
target_link_libraries(lutra_csram PRIVATE nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)

# These run for every real token.
set_source_files_properties(compiler.cpp execution.cpp fabric.cpp fast_model.cpp table_layout.cpp
  timing.cpp PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math;-fno-math-errno")

# The built-in machines, as pairs of string literals.
set(machines "")
foreach(name default sail-paper)
  set(file ${PROJECT_SOURCE_DIR}/machines/${name}.toml)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  string(APPEND machines "{\"${name}\", R\"toml(${text})toml\"},\n")
endforeach()
file(CONFIGURE OUTPUT machines.inc CONTENT "@machines@" @ONLY)
target_include_directories(lutra_csram PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
