#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>

namespace lutra {

/// A fault in the user's files or options. The program prints it and exits with status 2.
class InputError : public std::runtime_error {
 public:
  explicit InputError(const std::string& cause) : std::runtime_error(cause) {}
  InputError(const std::filesystem::path& file, const std::string& cause)
      : std::runtime_error(file.string() + ": " + cause) {}
};

/// Runs `work`, adding the file's name to any InputError that it throws.
template <typename Work>
auto naming_file(const std::filesystem::path& file, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    throw InputError(file, error.what());
  }
}

}  // namespace lutra
