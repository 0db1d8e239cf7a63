lutra_require(llama)
lutra_library(llm lutra_gemv llama ggml::ggml-base nlohmann_json::nlohmann_json)
# Unpacking and quantising weights rely on the compiler's vectors.
set_source_files_properties(stock_types.cpp row_quantizer.cpp decoder.cpp attention.cpp rope.cpp
  PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math;-fno-math-errno")
