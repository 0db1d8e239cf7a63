#include <fmt/format.h>

#include "base/error.h"
#include "kernels/table_conv.h"
#include "python/bindings.h"

namespace lutra::python {
namespace {

using Codes = py::array_t<std::uint8_t, py::array::c_style>;

/// The caller makes sure that every code is in the table.
py::array_t<std::int32_t> gemm(const PackedTable& table, const Codes& activations,
                               const Codes& weights) {
  const py::ssize_t rows = activations.shape(0);
  const py::ssize_t outputs = weights.shape(0);
  const py::ssize_t depth = weights.shape(1);
  if (activations.shape(1) != depth) {
    throw InputError(fmt::format("the activations have a depth of {}, and the weights of {}",
                                 activations.shape(1), depth));
  }
  if (!std::in_range<int>(std::max({rows, outputs, depth}))) {
    throw InputError("a matrix has 2^31 or more rows or columns");
  }
  py::array_t<std::int32_t> sums({rows, outputs});
  const ConvArrays arrays{activations.data(), weights.data(), 0, sums.mutable_data()};
  {
    const py::gil_scoped_release unlocked;
    table_conv(table, gemm_shape(rows, outputs, depth), arrays, torch_pool());
  }
  return sums;
}

}  // namespace

void bind_gemm(py::module_& module) {
  py::class_<PackedTable>(module, "PackedTable")
      .def(py::init([](const Multiplier& multiplier) { return PackedTable(multiplier.table()); }))
      .def("gemm", gemm);
}

}  // namespace lutra::python
