cmake_minimum_required(VERSION 3.25)
project(lutra VERSION 0.1.0 LANGUAGES CXX)

option(LUTRA_TRAINING "Build the training module, which needs LibTorch" ON)
option(LUTRA_CUDA "Build the CUDA kernels if there is an nvcc" ON)
option(LUTRA_UNITY "Compile the files that share slow headers as one unit" ON)

include(cmake/Libraries.cmake)
set(CMAKE_UNITY_BUILD_RELOCATABLE ON)  # So that ccache serves another checkout.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

if(LUTRA_CUDA)
  include(CheckLanguage)
  # Ampere and Hopper, and PTX for later GPUs.
  set(CMAKE_CUDA_ARCHITECTURES "80-real;90" CACHE STRING "The GPUs to build for")
  set(CMAKE_CUDA_HOST_COMPILER ${CMAKE_CXX_COMPILER} CACHE FILEPATH "The compiler under nvcc")
  set(CMAKE_CUDA_STANDARD 20)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    enable_language(CUDA)
  endif()
endif()

if(SKBUILD)
  # The libraries of pip's environment must come before the system's.
  list(APPEND CMAKE_PREFIX_PATH ${Python_ROOT_DIR})
endif()
lutra_require(fmt)
lutra_require(hwy 1.3)
lutra_require(indicators)
lutra_require(nlohmann_json)
lutra_require(OpenMP COMPONENTS CXX)
lutra_require(ZLIB)
if(LUTRA_TRAINING)
  include(cmake/LibTorch.cmake)
endif()

file(GLOB folders CONFIGURE_DEPENDS src/*/CMakeLists.txt)
foreach(list_file IN LISTS folders)
  cmake_path(GET list_file PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

include(cmake/Install.cmake)
if(NOT SKBUILD)
  enable_testing()
  add_subdirectory(tests)
endif()
