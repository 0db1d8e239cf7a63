// What dropping a multiplier's low columns saves in power, and costs a network in accuracy.
#include <fmt/format.h>
#include <lutra/circuit/error_metrics.h>
#include <lutra/circuit/generators.h>
#include <lutra/power/power_meter.h>
#include <lutra/train/jobs.h>

#include <exception>

int main(int argc, char** argv) try {
  if (argc != 3) {
    fmt::print(stderr, "usage: truncation MODEL.onnx DATA\n");
    return 2;
  }
  const lutra::PowerMeter meter({.orderings = {.count = 2}}, lutra::thread_pool(0));
  fmt::print("dropped  NMED     power  top-1\n");
  for (const int columns : {0, 6, 9}) {
    const lutra::Multiplier multiplier = lutra::generate_multiplier({.truncate = columns});
    const lutra::Json scores = lutra::run_eval(
        {.inputs = {.model = argv[1], .data = argv[2], .limit = 1000}, .multiplier = multiplier});
    fmt::print("{:7}  {:.5f}  {:.3f}  {:.1f}\n", columns, lutra::error_metrics(multiplier).nmed,
               meter.measure(*multiplier.netlist).power_ratio.mean, scores["top1"].get<double>());
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
