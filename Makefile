export PATH := $(CURDIR)/.conda/bin:$(PATH)
ENV := .conda/.up-to-date

.PHONY: all demo test sanitize lint format clean

all: build/build.ninja
	cmake --build --preset release

demo: all
	build/bin/lutra design examples/fashion-cnn.onnx --data examples/fashion-mnist \
	  --max-drop 1 --epochs 3 --force -o build/demo

test: build/build.ninja
	cmake --build --preset release --target tests
	ctest --preset release
	pytest

sanitize: $(ENV)
	cmake --preset sanitize
	cmake --build --preset sanitize --target tests
	ctest --preset sanitize

lint: $(ENV)
	scripts/lint.sh

format: $(ENV)
	find src tests -name '*.cpp' -o -name '*.h' | xargs clang-format -i
	ruff format .

clean:
	rm -rf build

build/build.ninja: $(ENV) CMakePresets.json
	cmake --preset release

$(ENV): environment.yml
	scripts/make-env.sh
	touch $@
