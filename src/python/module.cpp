#include "base/error.h"
#include "python/bindings.h"

PYBIND11_MODULE(_core, module) {
  module.attr("__version__") = LUTRA_VERSION;
  py::register_exception<lutra::InputError>(module, "InputError", PyExc_ValueError);
  // Without the C++ stack trace that what() holds.
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const c10::Error& error) {
      py::set_error(PyExc_RuntimeError, error.what_without_backtrace());
    }
  });
  lutra::python::bind_multipliers(module);
  lutra::python::bind_gemm(module);
  lutra::python::bind_layers(module);
  lutra::python::bind_jobs(module);
}
