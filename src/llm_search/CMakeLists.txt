lutra_library(llm_search lutra_search lutra_llm lutra_kernels lutra_csram)
set_source_files_properties(rotation.cpp approximate_matrix.cpp backward.cpp float_view.cpp
  width_harm.cpp
  PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math;-fno-math-errno")
