#include <fmt/format.h>

#include <bit>

#include "base/error.h"
#include "circuit/blif.h"
#include "circuit/error_metrics.h"
#include "circuit/generators.h"
#include "power/multiplier_file.h"
#include "python/bindings.h"
#include "search/tram_mapping.h"

namespace lutra::python {
namespace {

using pybind11::literals::operator""_a;

/// Any array of integers converts to this, and no array of floats does.
using IntegerArray = py::array_t<std::int64_t, py::array::c_style>;

Operands operands_of(const py::object& bits, int max_bits) {
  return parse_operands(std::string(py::str(bits)), max_bits);
}

Multiplier load(const std::filesystem::path& path, std::optional<bool> is_signed,
                bool swap_operands, const std::string& top) {
  Multiplier multiplier = load_multiplier(path, {is_signed, swap_operands, top});
  for (const std::string& note : multiplier.notes) {
    py::module_::import("warnings").attr("warn")(path.string() + ": " + note);
  }
  return multiplier;
}

Multiplier generate(const py::object& bits, int truncate, bool is_signed) {
  Operands operands = operands_of(bits, kMaxOperandBits);
  operands.is_signed = is_signed;
  return generate_multiplier({.operands = operands, .truncate = truncate});
}

Multiplier from_table(const IntegerArray& products, bool is_signed, const std::string& name) {
  const auto bits = [&](int axis) {
    const std::size_t codes = products.ndim() == 2 ? products.shape(axis) : 0;
    if (codes < 4 || codes > 4096 || !std::has_single_bit(codes)) {
      throw InputError(
          "a table is [weight codes, activation codes], each a power of two from 4 to 4096");
    }
    return std::countr_zero(codes);
  };
  ProductTable table{{bits(0), bits(1), is_signed}};
  for (const char* const extreme : {"min", "max"}) {
    if (!std::in_range<std::int32_t>(products.attr(extreme)().cast<std::int64_t>())) {
      throw InputError("a product does not fit 32 bits");
    }
  }
  const py::array_t<std::int32_t> narrow(products);
  table.products.assign(narrow.data(), narrow.data() + narrow.size());
  return multiplier_from_table(name, std::move(table));
}

py::array_t<std::int32_t> table_of(const Multiplier& multiplier) {
  const Operands& operands = multiplier.operands;
  return py::array_t<std::int32_t>({operands.weight_codes(), operands.activation_codes()},
                                   multiplier.table().products.data());
}

py::dict errors_of(const Multiplier& multiplier) {
  const ErrorMetrics errors = error_metrics(multiplier);
  return py::dict("error_rate"_a = errors.error_rate, "nmed"_a = errors.nmed,
                  "mean_error"_a = errors.mean_error, "mae"_a = errors.mae, "mse"_a = errors.mse,
                  "mred"_a = errors.mred, "max_error"_a = errors.max_error);
}

/// A circuit travels as BLIF.
py::tuple pickled(const Multiplier& multiplier) {
  const auto& [weight_bits, activation_bits, is_signed] = multiplier.operands;
  std::string blif;
  if (multiplier.netlist) {
    BlifCircuit circuit{*multiplier.netlist};
    for (int bit = 0; bit < weight_bits + activation_bits; ++bit) {
      circuit.input_names.push_back(fmt::format("in{}", bit));
    }
    for (std::size_t bit = 0; bit < circuit.netlist.outputs.size(); ++bit) {
      circuit.output_names.push_back(fmt::format("out{}", bit));
    }
    blif = format_blif(circuit, "multiplier");
  }
  return py::make_tuple(multiplier.name, weight_bits, activation_bits, is_signed, blif,
                        multiplier.stored_table.products);
}

Multiplier unpickled(const py::tuple& state) {
  const auto name = state[0].cast<std::string>();
  const Operands operands{state[1].cast<int>(), state[2].cast<int>(), state[3].cast<bool>()};
  const auto blif = state[4].cast<std::string>();
  if (!blif.empty()) return {name, operands, parse_blif(blif).netlist};
  return multiplier_from_table(name, {operands, state[5].cast<std::vector<std::int32_t>>()});
}

}  // namespace

void bind_multipliers(py::module_& module) {
  py::class_<Multiplier>(module, "Multiplier", "A multiplier, known by its circuit or its table.")
      .def_static("load", load, "path"_a, py::kw_only(), "signed"_a = py::none(),
                  "swap_operands"_a = false, "top"_a = "",
                  "Reads any format that `lutra mul` does.")
      .def_static("generate", generate, "bits"_a = 8, py::kw_only(), "truncate"_a = 0,
                  "signed"_a = false, "A Dadda multiplier, less its `truncate` lowest columns.")
      .def_static("from_table", from_table, "table"_a, py::kw_only(), "signed"_a = false,
                  "name"_a = "table", "From products indexed [weight code, activation code].")
      .def_static(
          "from_theta",
          [](const std::vector<double>& theta, const py::object& bits) {
            return map_theta(operands_of(bits, 8), theta).multiplier;
          },
          "theta"_a, "bits"_a = 8, "TRAM's mapping of theta to a circuit.")
      .def_readonly("name", &Multiplier::name)
      .def_property_readonly(
          "bits",
          [](const Multiplier& self) {
            return std::pair{self.operands.weight_bits, self.operands.activation_bits};
          },
          "Of the weight, then of the activation.")
      .def_property_readonly("signed",
                             [](const Multiplier& self) { return self.operands.is_signed; })
      .def_property_readonly("has_circuit",
                             [](const Multiplier& self) { return self.netlist.has_value(); })
      .def("table", table_of, "The products, indexed [weight code, activation code].")
      .def("errors", errors_of, "The error metrics on uniform operands.")
      .def(
          "save",
          [](const Multiplier& self, const std::filesystem::path& path) {
            save_multiplier(path, self);
          },
          "path"_a, "Writes the format that the extension names.")
      .def("__deepcopy__", [](const py::object& self, const py::object&) { return self; })
      .def(py::pickle(&pickled, &unpickled));
}

}  // namespace lutra::python
