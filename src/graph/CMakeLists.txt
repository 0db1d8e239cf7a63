find_package(protobuf CONFIG REQUIRED)
find_package(ONNX REQUIRED)
lutra_library(graph lutra_base)
target_link_libraries(lutra_graph PRIVATE ONNX::onnx_proto protobuf::libprotobuf)
