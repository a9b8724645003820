#include "support.h"

#include "runtime/sim/simulator.h"

namespace cutec::ops::test {
namespace {

std::string makeFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "cutec test $#-XXXXXX";
  REQUIRE(mkdtemp(pattern.data()));
  return pattern;
}

}  // namespace

Sandbox::Sandbox()
    : folder(makeFolder()),
      cache("CUTEC_CACHE_DIR", (folder + "/cache").c_str()),
      compiler("CUTEC_COMPILER", CUTEC_TEST_COMPILER) {
  simulate(90);
}

Sandbox::~Sandbox() { std::filesystem::remove_all(folder); }

void simulate(unsigned sm) {
  sim::configure({.sm = sm});
  setDriver(sim::driver);
}

TargetSm target(std::string_view text) {
  TargetSm parsed;
  succeeds(TargetSm::parse(text, parsed));
  return parsed;
}

TensorWrapper fake(std::vector<int64_t> shape, DType dtype, std::vector<int64_t> strides) {
  TensorWrapper tensor;
  succeeds(TensorWrapper::make(0, dtype, shape, strides, tensor));
  tensor.hasData = false;
  return tensor;
}

GemmArguments fakeGemm(int64_t m, int64_t n, int64_t k) {
  return {fake({m, k}), fake({k, n}), fake({m, n})};
}

void succeeds(const Status& status) { REQUIRE(status.message() == std::string()); }

void fails(const Status& status, std::string_view text, Status::Code code) {
  INFO("expected '" << text << "' in: " << status.message());
  CHECK(status.code() == code);
  CHECK(status.message().find(text) != std::string::npos);
}

}  // namespace cutec::ops::test
