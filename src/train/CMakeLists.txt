if(NOT LUTRA_TRAINING)
  return()
endif()

# Shared, so that the program can load it on demand and start without LibTorch.
set(BUILD_SHARED_LIBS ON)
lutra_library(train lutra_search lutra_graph lutra_data lutra_kernels $<BUILD_INTERFACE:torch>)
target_link_libraries(lutra_train PRIVATE lutra_cuda)
# LibTorch's headers and templates cost more than the code that uses them.
set_target_properties(lutra_train PROPERTIES UNITY_BUILD ${LUTRA_UNITY} UNITY_BUILD_BATCH_SIZE 12)
add_dependencies(lutra lutra_train)
