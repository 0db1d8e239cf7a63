export PATH := $(CURDIR)/.conda/bin:$(PATH)
ENVIRONMENT := .conda/.up-to-date
FUZZ_SECONDS ?= 60

.PHONY: all demo test sanitize fuzz lint format clean

all: build/build.ninja
	cmake --build --preset release

demo: all
	build/bin/lutra design examples/fashion-cnn.onnx --data examples/fashion-mnist \
	  --max-drop 1 --epochs 3 --force -o build/demo

test: build/build.ninja
	cmake --build --preset release --target tests
	ctest --preset release
	pytest

sanitize: $(ENVIRONMENT)
	cmake --preset sanitize
	cmake --build --preset sanitize --target tests
	ctest --preset sanitize

fuzz: $(ENVIRONMENT)
	cmake --preset fuzz
	cmake --build --preset fuzz
	python tests/fuzz/run.py $(FUZZ_SECONDS)

lint: $(ENVIRONMENT)
	scripts/lint.sh

format: $(ENVIRONMENT)
	find src tests -name '*.cpp' -o -name '*.cu' -o -name '*.h' | xargs clang-format -i
	ruff format .

clean:
	rm -rf build

build/build.ninja: $(ENVIRONMENT) CMakePresets.json
	cmake --preset release

$(ENVIRONMENT): environment.yml
	scripts/make-env.sh
	touch $@
