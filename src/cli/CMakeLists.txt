find_package(CLI11 REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX /main.cpp$)
add_library(lutra_cli STATIC ${sources})
target_link_libraries(lutra_cli PUBLIC lutra_graph lutra_llm_search nlohmann_json::nlohmann_json PRIVATE CLI11::CLI11)
target_compile_definitions(lutra_cli PRIVATE LUTRA_VERSION="${PROJECT_VERSION}")
# CLI11 is slow to compile and nothing here is hot: build it once, lightly optimised.
set_target_properties(lutra_cli PROPERTIES UNITY_BUILD ${LUTRA_UNITY} UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(lutra_cli PRIVATE -Og)

add_executable(lutra main.cpp)
target_link_libraries(lutra PRIVATE lutra_cli)
