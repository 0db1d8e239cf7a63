# How a folder of src/ is compiled and installed as a library.
cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH LUTRA_ROOT)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers;-fno-semantic-interposition>")

# lutra_require(<find_package arguments>...): a package that the library's users need too.
macro(lutra_require)
  find_package(${ARGV} REQUIRED)
  string(JOIN " " lutra_package ${ARGV})
  set_property(GLOBAL APPEND_STRING PROPERTY LUTRA_DEPENDENCIES "find_dependency(${lutra_package})\n")
endmacro()

# lutra_library(<folder> <dependencies>...): the sources of src/<folder> as lutra_<folder>, which is
# installed as lutra::<folder>.
function(lutra_library folder)
  file(GLOB sources CONFIGURE_DEPENDS ${LUTRA_ROOT}/src/${folder}/*.cpp)
  add_library(lutra_${folder} ${sources})
  set_target_properties(lutra_${folder} PROPERTIES EXPORT_NAME ${folder})
  target_compile_features(lutra_${folder} PUBLIC cxx_std_20)
  target_include_directories(lutra_${folder} PUBLIC $<BUILD_INTERFACE:${LUTRA_ROOT}/src>)
  target_link_libraries(lutra_${folder} PUBLIC ${ARGN})
  install(TARGETS lutra_${folder} EXPORT lutra
    ARCHIVE DESTINATION lib COMPONENT Library
    LIBRARY DESTINATION lib COMPONENT Program
    INCLUDES DESTINATION include)
endfunction()
