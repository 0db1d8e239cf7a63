# The LibTorch under Python's torch package, as the target `torch`, in the folder LIBTORCH_FOLDER.
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
set(torch_package ${Python_SITEARCH}/torch)
if(NOT EXISTS ${torch_package}/lib/libtorch.so)
  message(FATAL_ERROR "No PyTorch in ${Python_SITEARCH}: install it, or set LUTRA_TRAINING=OFF")
endif()

# conda-forge's package holds only links to the environment's libraries.
if(IS_SYMLINK ${torch_package}/lib/libtorch.so)
  find_package(Torch REQUIRED)
  cmake_path(GET TORCH_LIBRARY PARENT_PATH LIBTORCH_FOLDER)
  return()
endif()

# The CMake files in pip's package ask for a whole CUDA toolkit, which Lutra does not call. They
# also put its copies of fmt, protobuf and pybind11 before the environment's.
set(LIBTORCH_FOLDER ${torch_package}/lib)
set(headers ${PROJECT_BINARY_DIR}/libtorch)
file(MAKE_DIRECTORY ${headers})
foreach(name ATen c10 caffe2 torch)
  file(CREATE_LINK ${torch_package}/include/${name} ${headers}/${name} SYMBOLIC)
endforeach()
add_library(torch SHARED IMPORTED)
set_target_properties(torch PROPERTIES IMPORTED_LOCATION ${LIBTORCH_FOLDER}/libtorch.so)
target_include_directories(torch INTERFACE ${headers} ${headers}/torch/csrc/api/include)
target_link_libraries(torch INTERFACE ${LIBTORCH_FOLDER}/libtorch_cpu.so ${LIBTORCH_FOLDER}/libc10.so)
# No symbol comes from libtorch itself, but it loads the CUDA backend.
target_link_options(torch INTERFACE LINKER:--no-as-needed)
