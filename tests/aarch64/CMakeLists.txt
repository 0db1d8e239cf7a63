# The libraries that use Highway and their tests, alone, for scripts/check-aarch64.sh.
cmake_minimum_required(VERSION 3.25)
project(lutra_aarch64 LANGUAGES CXX)

add_subdirectory(${GOOGLETEST} googletest SYSTEM EXCLUDE_FROM_ALL)
include(../../cmake/Libraries.cmake)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(OpenMP REQUIRED)
find_package(ZLIB REQUIRED)
# Only headers, so the host's copy serves.
add_library(indicators::indicators INTERFACE IMPORTED)
target_compile_options(indicators::indicators INTERFACE -idirafter${LUTRA_ROOT}/.conda/include)
foreach(folder base circuit gemv kernels)
  add_subdirectory(${LUTRA_ROOT}/src/${folder} ${folder})
endforeach()

file(GLOB sources CONFIGURE_DEPENDS ../gemv/*_test.cpp ../kernels/*_test.cpp)
add_executable(vector_test main.cpp ${sources} ../power/unit_delay_test.cpp
  ${LUTRA_ROOT}/src/power/stimulus.cpp ${LUTRA_ROOT}/src/power/unit_delay.cpp)
set_source_files_properties(${LUTRA_ROOT}/src/power/unit_delay.cpp PROPERTIES COMPILE_OPTIONS -O2)
target_include_directories(vector_test PRIVATE ..)
target_link_libraries(vector_test PRIVATE lutra_gemv lutra_kernels gmock)
