#pragma once

#include <CLI/CLI.hpp>

// An option that names a file has one of these as its type_name, which the help shows and by which
// one check guards the files of every command.
namespace lutra::cli {

/// Is read. If it is a folder, the command guards what it reads there.
inline constexpr const char* kInputFile = "FILE";
/// Is read, with all that lies in it.
inline constexpr const char* kInputData = "PATH";
/// Is written.
inline constexpr const char* kOutputFile = "OUT";
/// A design folder, which guards itself.
inline constexpr const char* kFolder = "DIR";

/// check_outputs on a parsed command line. Also refuses an empty name, as an unset shell variable
/// gives, which would pass for an option that was left out.
void check_file_options(CLI::App& program);

}  // namespace lutra::cli
