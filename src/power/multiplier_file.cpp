#include "power/multiplier_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.h"
#include "base/files.h"
#include "circuit/error_metrics.h"
#include "circuit/ports.h"
#include "circuit/table_arrays.h"
#include "circuit/table_text.h"
#include "circuit/text_lines.h"
#include "circuit/verilog.h"
#include "power/verilog_reader.h"

namespace lutra {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxNetlistBytes = 16 * kMebibyte;
constexpr std::size_t kMaxTableBytes = 512 * kMebibyte;

struct TableFormat {
  std::string_view extension;
  bool is_text;
  ProductTable (*parse)(std::string_view);
  std::string (*write)(const ProductTable&);
};

const TableFormat* find_table_format(std::string_view extension) {
  static constexpr std::array<TableFormat, 5> kFormats{
      {{".txt", true, parse_text_table, format_text_table},
       {".csv", true, parse_text_table, nullptr},
       {".h", true, parse_c_table, format_c_table},
       {".npy", false, parse_npy_table, format_npy_table},
       {".bin", false, parse_bin_table, format_bin_table}}};
  const auto* const found = std::ranges::find(kFormats, extension, &TableFormat::extension);
  return found == kFormats.end() ? nullptr : found;
}

bool names_gzip(const fs::path& path) {
  return path.extension() == ".gz" || path.extension() == ".GZ";
}

Multiplier read_netlist(const fs::path& path, const std::string& top) {
  const std::string extension = extension_of(path);
  const std::string text = read_text(path, kMaxNetlistBytes);
  return naming_file(path, [&] {
    if (extension == ".blif")
      return multiplier_from_ports(parse_blif(text, top), BitOrder::kByIndex);
    return multiplier_from_ports(parse_blif(verilog_to_blif(text, extension == ".sv"), top),
                                 BitOrder::kAsListed);
  });
}

Multiplier read_by_extension(const fs::path& path, const std::string& top) {
  const std::string extension = extension_of(path);
  if (extension == ".v" || extension == ".sv" || extension == ".blif")
    return read_netlist(path, top);
  const TableFormat* const format = find_table_format(extension);
  if (format == nullptr) {
    throw InputError(path, "unknown format: expected .v, .sv, .blif, .txt, .csv, .npy, .bin or .h");
  }
  const std::string bytes = (format->is_text ? read_text : read_file)(path, kMaxTableBytes);
  return multiplier_from_table("", naming_file(path, [&] { return format->parse(bytes); }));
}

/// Netlists and most tables hold bits alone, so the products have to tell what the bits mean.
Multiplier settle_signedness(Multiplier as_read, std::optional<bool> wanted) {
  if (as_read.operands.is_signed) {
    if (wanted.value_or(true)) return as_read;
    throw InputError("it lists negative operands, so it cannot be read as unsigned");
  }
  Multiplier as_signed = read_as_signed(as_read);
  const MetricsParams glance{.exhaustive_bits = 12, .samples = 2048};
  const double unsigned_error = error_metrics(as_read, glance).mae;
  const double signed_error = error_metrics(as_signed, glance).mae;
  constexpr double kPlainly = 2;
  // Signed products are smaller, so even a circuit that only gives 0 is closer to them. It has to
  // beat that circuit, whose error is their mean magnitude.
  const double zero_error = std::ldexp(1.0, as_read.operands.total_bits() - 4);
  const bool looks_signed = signed_error < unsigned_error && kPlainly * signed_error < zero_error;
  if (wanted.value_or(looks_signed && kPlainly * signed_error < unsigned_error)) {
    if (!wanted) as_signed.notes.emplace_back("read as signed, which its products plainly are");
    if (kPlainly * unsigned_error < signed_error) {
      as_signed.notes.emplace_back("read as signed, as asked, but its products look unsigned");
    }
    return as_signed;
  }
  if (looks_signed) {
    as_read.notes.emplace_back("read as unsigned, but its products look signed; see --signed");
  }
  return as_read;
}

std::string format_by_extension(const fs::path& path, const Multiplier& multiplier) {
  const std::string extension = names_gzip(path) ? ".gz" : extension_of(path);
  const std::string name = module_name(path.stem().string());
  if (const TableFormat* const format = find_table_format(extension);
      format != nullptr && format->write != nullptr) {
    return format->write(multiplier.table());
  }
  if (extension != ".v" && extension != ".blif") {
    throw InputError("unknown format: expected .v, .blif, .txt, .npy, .bin or .h");
  }
  if (!multiplier.netlist) {
    throw InputError(fmt::format("{} is a table with no circuit; write .txt, .npy, .bin or .h",
                                 excerpt(multiplier.name)));
  }
  const Netlist& netlist = *multiplier.netlist;
  const std::vector<Port> inputs = operand_ports(multiplier.operands);
  const std::vector<Port> outputs{
      {"product", static_cast<int>(netlist.outputs.size()), multiplier.operands.is_signed}};
  return extension == ".v" ? format_verilog(netlist, name, inputs, outputs)
                           : format_blif({netlist, bit_names(inputs), bit_names(outputs)}, name);
}

}  // namespace

Multiplier load_multiplier(const fs::path& path, const LoadOptions& options) {
  Multiplier multiplier = read_by_extension(path, options.top);
  multiplier.name = (names_gzip(path) ? path.stem() : path).stem();
  if (options.swap_operands) multiplier = with_swapped_operands(std::move(multiplier));
  return naming_file(path, [&] { return settle_signedness(multiplier, options.is_signed); });
}

void save_multiplier(const fs::path& path, const Multiplier& multiplier) {
  write_file(path, naming_file(path, [&] { return format_by_extension(path, multiplier); }));
}

}  // namespace lutra
