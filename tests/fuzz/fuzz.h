#pragma once

#include <filesystem>
#include <string_view>

#include "base/error.h"

namespace lutra::fuzz {

/// Gives any bytes to a reader, and returns whether it took them. An exception is a finding.
using Target = bool(std::string_view bytes);

/// Each has a program, and a folder of seeds and past findings in inputs/.
Target arrays, assembly, blif, csv, datasets, elf, gguf, images, json, liberty, machine, onnx,
    tables, verilog;

/// Runs a target, and removes the files that it wrote.
bool run(Target& target, std::string_view bytes);

/// Whether `work` ran through. InputError is the only way in which it may refuse.
template <typename Work>
bool accepts(const Work& work) {
  try {
    work();
    return true;
  } catch (const InputError&) {
    return false;
  }
}

/// Ends the run, as a finding, unless `holds`.
void require(bool holds, std::string_view claim);

/// Writes a file in a folder that holds nothing from earlier inputs.
std::filesystem::path file_of(std::string_view name, std::string_view bytes);

}  // namespace lutra::fuzz
