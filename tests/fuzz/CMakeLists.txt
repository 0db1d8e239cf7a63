file(GLOB target_sources CONFIGURE_DEPENDS fuzz.cpp *_targets.cpp)

# The ordinary suite replays the inputs, and checks properties.
find_package(protobuf CONFIG REQUIRED)
find_package(ONNX REQUIRED)
find_package(rapidcheck REQUIRED)
add_executable(fuzz_test EXCLUDE_FROM_ALL ${target_sources} replay_test.cpp properties_test.cpp)
target_link_libraries(fuzz_test PRIVATE lutra_csram lutra_data lutra_test_support ONNX::onnx
  rapidcheck)
lutra_test_program(fuzz_test)

if(NOT LUTRA_FUZZ)
  return()
endif()

# The fuzzers build only the readers' sources, since instrumented kernels take minutes to compile.
find_package(libjpeg-turbo CONFIG REQUIRED)
find_package(libzip CONFIG REQUIRED)
find_package(llama REQUIRED)
find_package(PNG REQUIRED)
find_package(tomlplusplus REQUIRED)

set(sources "")
function(take_sources folder)
  list(TRANSFORM ARGN REPLACE ".+" ${PROJECT_SOURCE_DIR}/src/${folder}/\\0.cpp)
  file(GLOB found CONFIGURE_DEPENDS ${ARGN})
  set(sources ${sources} ${found} PARENT_SCOPE)
endfunction()
take_sources(base files npy temporary_folder)
take_sources(circuit blif* error_metrics multiplier netlist number_rows operand_files ports
  product_table simulation table_* text_lines verilog_screen)
take_sources(csram assembl* bit_* diagnosis executable fabric fast_model guest_memory
  hugging_face_config interpreter isa lutmm* machine* table_layout)
take_sources(data *)
take_sources(gemv code_format code_row)
take_sources(graph *)
take_sources(llm config gguf_* library_errors model_file stock_types stored_codes width_plan)
take_sources(power cell_library fitted_library least_squares liberty*)
take_sources(report csv)

add_library(lutra_readers STATIC EXCLUDE_FROM_ALL ${target_sources} ${sources})
# ONNX's headers are slow, so its readers are one unit.
list(FILTER sources INCLUDE REGEX /graph/)
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP graph)
set_target_properties(lutra_readers PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
target_include_directories(lutra_readers PUBLIC . ${PROJECT_SOURCE_DIR}/src
  PRIVATE ${PROJECT_BINARY_DIR}/src/csram ${PROJECT_BINARY_DIR}/src/power)
target_link_libraries(lutra_readers PUBLIC fmt::fmt ggml::ggml-base
  libjpeg-turbo::turbojpeg libzip::zip llama nlohmann_json::nlohmann_json ONNX::onnx
  ONNX::onnx_proto PNG::PNG protobuf::libprotobuf tomlplusplus::tomlplusplus ZLIB::ZLIB)
# The linker drops what a target does not reach, and with it the need for the other sources.
target_compile_options(lutra_readers PUBLIC -ffunction-sections -fdata-sections)
target_link_options(lutra_readers PUBLIC -fsanitize=fuzzer LINKER:--gc-sections,-z,start-stop-gc)

add_custom_target(fuzzers)
file(GLOB targets CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/inputs inputs/*)
foreach(target IN LISTS targets)
  configure_file(entry.cpp.in ${target}_entry.cpp @ONLY)
  add_executable(${target}_fuzz EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/${target}_entry.cpp)
  target_link_libraries(${target}_fuzz PRIVATE lutra_readers)
  add_dependencies(fuzzers ${target}_fuzz)
endforeach()
