if(NOT LUTRA_TRAINING)
  return()
endif()

find_package(Torch REQUIRED)
# Shared, so that the program can load it on demand and start without LibTorch.
set(BUILD_SHARED_LIBS ON)
lutra_library(train lutra_search lutra_graph lutra_data lutra_kernels torch)
target_precompile_headers(lutra_train PRIVATE libtorch.h)
add_dependencies(lutra lutra_train)
