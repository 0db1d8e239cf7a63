#include "power/hardware_files.h"

#include "base/files.h"
#include "power/multiplier_file.h"
#include "power/sign_off.h"
#include "power/testbench.h"
#include "power/unit_verilog.h"

namespace lutra {

std::vector<std::filesystem::path> write_hardware(const std::filesystem::path& folder,
                                                  const Hardware& hardware, const PowerMeter& meter,
                                                  const ArraySettings& array) {
  const std::vector<DotUnit> units = plan_dot_units(hardware);
  if (units.empty()) return {};
  const RescaleRanges ranges = rescale_ranges(units);
  std::vector<std::filesystem::path> multipliers;
  std::string verilog;
  for (int c = 0; c < std::ssize(units); ++c) {
    const std::string suffix = hardware.suffix_of(c);
    const auto file = [&](const char* stem, const char* extension) {
      return folder / (stem + suffix + extension);
    };
    const Multiplier& multiplier = hardware.circuits[c].multiplier;
    multipliers.push_back(file("multiplier", ".v"));
    if (multiplier.netlist) {
      save_multiplier(multipliers.back(), multiplier);
      write_file(multipliers.back(),
                 hardware.circuits[c].header + read_file(multipliers.back(), 64 * kMebibyte));
      save_multiplier(file("multiplier", ".blif"), multiplier);
    } else {
      write_file(multipliers.back(), format_table_verilog(units[c], suffix));
    }
    save_multiplier(file("multiplier", ".txt"), multiplier);
    write_file(file("dot_unit", ".vcd"),
               format_vcd(hardware, units, c, array.columns, meter.settings().clock_mhz));
    verilog += format_unit_verilog(units[c], ranges, suffix, array.columns) + '\n';
  }
  write_file(folder / "dot_unit.v", verilog + format_rescale_verilog(ranges));
  write_file(folder / "testbench.v", format_testbench(hardware, units, array.columns));
  write_file(folder / "dot_unit.sdc", format_sdc(meter, ranges));
  return multipliers;
}

}  // namespace lutra
