// How batching trades latency for throughput, for Llama-2-7B at 4 bits on the simulated machine.
#include <fmt/format.h>
#include <lutra/csram/machine_file.h>
#include <lutra/csram/models.h>
#include <lutra/csram/simulate.h>

int main() {
  using namespace lutra::csram;
  DesignPoint point{load_workload("llama2-7b"), load_machine()};
  point.set("bits", "4");
  fmt::print("batch  tokens/s  ms a token  bottleneck\n");
  for (const int batch : {1, 4, 16}) {
    point.scenario.batch = batch;
    const Phase decode = simulate(point.workload, point.machine, point.scenario);
    fmt::print("{:5}  {:8.1f}  {:10.1f}  {}\n", batch, decode.tokens_per_second,
               1e3 * decode.latency_seconds, decode.bottleneck);
  }
}
