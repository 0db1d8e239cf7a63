#include "power/liberty.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <ranges>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "circuit/text_lines.h"
#include "power/liberty_cells.h"

namespace lutra {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxLibertyBytes = 1024 * kMebibyte;

/// Stays where it is made, since its parts point into each other.
struct LibertyFile {
  explicit LibertyFile(const fs::path& file)
      : path(file),
        text(read_text(file, kMaxLibertyBytes)),
        library(naming_file(file, [&] { return liberty::parse_library(text); })),
        reader(naming_file(file, [&] { return liberty::CellReader(library); })) {}

  /// Runs `work`, adding the file and the cell to what it refuses.
  template <typename Work>
  auto in_cell(const liberty::Group& cell, const Work& work) const {
    try {
      return work();
    } catch (const InputError& error) {
      throw InputError(path, fmt::format("cell {}: {}", excerpt(cell.name()), error.what()));
    }
  }

  fs::path path;
  std::string text;
  liberty::Group library;
  liberty::CellReader reader;
};

std::vector<Cell> smallest_cells(const std::deque<LibertyFile>& files) {
  struct Choice {
    Cell cell;
    const LibertyFile* file = nullptr;
    const liberty::Group* group = nullptr;
  };
  std::map<States, Choice> by_function;
  for (const LibertyFile& file : files) {
    for (const liberty::Group* const group : file.library.all("cell")) {
      const auto cell = file.in_cell(*group, [&] { return file.reader.outline(*group); });
      if (!cell) continue;
      Choice& best = by_function[cell->function];
      if (best.file == nullptr ||
          std::pair(cell->area, cell->name) < std::pair(best.cell.area, best.cell.name)) {
        best = {*cell, &file, group};
      }
    }
  }
  std::vector<Cell> cells;
  for (Choice& best : std::views::values(by_function)) {
    best.file->in_cell(*best.group, [&] { best.file->reader.add_tables(*best.group, best.cell); });
    cells.push_back(std::move(best.cell));
  }
  std::ranges::sort(cells, {}, &Cell::name);
  return cells;
}

void check_usable(const CellLibrary& library) {
  library.inverter();
  if (std::ranges::none_of(library.cells, &Cell::is_and_like)) {
    throw InputError(
        "the cell library has no two-input NAND, NOR, AND or OR; give --liberty all of its files");
  }
  if (std::ranges::all_of(library.cells, [](const Cell& cell) { return cell.energies.empty(); })) {
    throw InputError("the cell library has no internal_power tables");
  }
}

}  // namespace

CellLibrary read_liberty(const std::vector<fs::path>& paths) {
  std::deque<LibertyFile> files;
  CellLibrary library;
  for (const fs::path& path : paths) {
    const LibertyFile& file = files.emplace_back(path);
    if (files.size() == 1)
      library = {"", file.reader.voltage(), file.reader.time_unit(),
                 file.reader.capacitance_unit()};
    if (std::abs(file.reader.voltage() - library.voltage) > 1e-6) {
      throw InputError(path,
                       fmt::format("it is for {} V, but {} is for {} V", file.reader.voltage(),
                                   paths[0].string(), library.voltage));
    }
    library.name += fmt::format("{}{}", files.size() == 1 ? "" : ", ", file.library.name());
  }
  library.cells = smallest_cells(files);
  naming_file(paths.at(0), [&] { check_usable(library); });
  for (const LibertyFile& file : files) {
    for (const liberty::Group* const group : file.library.all("cell")) {
      const auto found =
          file.in_cell(*group, [&] { return file.reader.flip_flop(*group, library); });
      if (found && (!library.flip_flop || found->area < library.flip_flop->area)) {
        library.flip_flop = found;
      }
    }
  }
  return library;
}

}  // namespace lutra
