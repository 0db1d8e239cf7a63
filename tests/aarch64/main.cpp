#include <gmock/gmock.h>
#include <hwy/targets.h>

#include <iostream>
#include <string_view>

#include "gemv/code_kernels.h"
#include "kernels/table_conv.h"

/// With --dot-products, also tests the target that uses them: conda-forge's Highway 1.3 does not
/// detect it under qemu.
int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  if (argc > 1 && std::string_view(argv[1]) == "--dot-products") {
    hwy::SetSupportedTargetsForTest(hwy::SupportedTargets() | HWY_NEON_BF16);
  }
  const int status = RUN_ALL_TESTS();
  std::cout << "up to " << lutra::gemv_target() << "; " << lutra::table_kernel_name() << '\n';
  return status;
}
