if(NOT LUTRA_TRAINING)
  return()
endif()

# The package is put together in <build>/python, from where it can be imported as it is.
set(package ${PROJECT_BINARY_DIR}/python/lutra)
file(GLOB modules CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/lutra/*.*)
file(MAKE_DIRECTORY ${package})
foreach(file IN LISTS modules)
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
Python_add_library(lutra_python MODULE WITH_SOABI ${sources})
target_link_libraries(lutra_python PRIVATE lutra_cli lutra_train ${LIBTORCH_FOLDER}/libtorch_python.so)
target_compile_definitions(lutra_python PRIVATE LUTRA_VERSION="${PROJECT_VERSION}")
# The headers are slow to compile and nothing here is hot.
target_compile_options(lutra_python PRIVATE -O0)
set_target_properties(lutra_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package} CXX_VISIBILITY_PRESET hidden
  UNITY_BUILD ${LUTRA_UNITY} UNITY_BUILD_BATCH_SIZE 0)
