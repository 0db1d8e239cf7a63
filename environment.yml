name: lutra
channels:
  - conda-forge
dependencies:
  # Toolchain
  - gxx=15.3
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - python=3.11
  # Libraries
  - cli11=2.7
  - fmt=12.1
  - indicators=2.3
  - libhwy=1.4
  - libjpeg-turbo=3
  - libonnx=1.22
  - libpng=1.6
  - libzip=1
  - llama.cpp=9222=cpu*
  - nlohmann_json=3.12
  - openssl=3.6
  - pytorch-cpu=2.13
  - tomlplusplus=3.3
  - zlib=1.3
  # The Python package
  - pybind11=3.0
  - scikit-build-core=1.1
  # Synthesis
  - yosys=0.69
  # Tests and their oracles
  - gguf=0.17
  - gtest=1.17
  - iverilog=13
  - onnx=1.22
  - onnxruntime=1.26
  - pytest=9
  - rapidcheck=2023.4.13
  - timm=1.0
  - torchvision=0.28
  - transformers=5
  # Fuzzing and lint
  - clang-22=22.1
  - clang-tools=22.1
  - compiler-rt22=22.1
  - mypy=2.3
  - ruff=0.16
  # PyTorch's newer ONNX exporter, for the tests. conda-forge's build is too old for this PyTorch.
  - pip
  - pip:
      - onnxscript==0.7.2
