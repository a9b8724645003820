#include "harness.h"

#include <numeric>
#include <set>
#include <sstream>

namespace cutec::sim::test {
namespace {

std::string kernelText(const std::string& body, const std::string& functions) {
  std::string text = R"(
.version 8.7
.target sm_90a
.address_size 64
.extern .shared .align 16 .b8 smem[];
)" + functions + R"(
.visible .entry k(.param .u64 p0, .param .u64 p1, .param .u64 p2, .param .u64 p3) {
  .reg .b32 %r<20>, %t, %b, %s, %st, %out;
  .reg .b64 %d<10>, %in, %zeros, %fresh;
  .reg .b16 %h<10>;
  .reg .pred %p<10>;
  ld.param.u64 %in, [p1]; ld.param.u64 %zeros, [p2]; ld.param.u64 %fresh, [p3];
  mov.u32 %t, %tid.x; mov.u32 %b, %ctaid.x; mov.u32 %s, smem; mov.u32 %out, 0;
  mad.lo.u32 %st, %t, 4, %s;
)";
  std::istringstream lines(body);
  std::string line;
  for (int number = 1; std::getline(lines, line); ++number)
    text += ".loc 1 " + std::to_string(number) + " 1\n" + line + "\n";
  return text + R"(
  .loc 1 1000 1
  mad.lo.u32 %r0, %b, %ntid.x, %t;
  ld.param.u64 %d0, [p0];
  mad.wide.u32 %d0, %r0, 4, %d0;
  st.global.b32 [%d0], %out;
  ret;
}
.file 1 "test.cute"
)";
}

}  // namespace

Result simulate(const std::string& body, const Shape& shape, const std::string& functions) {
  Options options = shape.options;
  options.printReports = false;
  configure(options);
  const Driver& gpu = driver();

  Result result{Words(size_t{shape.threads} * shape.blocks)};
  Words indices(256);
  std::iota(indices.begin(), indices.end(), 0);
  const Words contents[] = {result.out, indices, Words(256), Words(256)};
  CUdeviceptr buffers[4];
  void* arguments[4];
  for (int i = 0; i < 4; ++i) {
    REQUIRE(gpu.memAlloc(&buffers[i], 4 * contents[i].size()) == CUDA_SUCCESS);
    if (i < 3) gpu.memcpyHtoD(buffers[i], contents[i].data(), 4 * contents[i].size());
    arguments[i] = &buffers[i];
  }

  CUlibrary library = nullptr;
  CUresult status = gpu.libraryLoadData(&library, kernelText(body, functions).c_str(), nullptr,
                                        nullptr, 0, nullptr, nullptr, 0);
  if (status == CUDA_SUCCESS) {
    CUkernel kernel = nullptr;
    REQUIRE(gpu.libraryGetKernel(&kernel, library, "k") == CUDA_SUCCESS);
    CUlaunchAttribute attributes[] = {{CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION},
                                      {CU_LAUNCH_ATTRIBUTE_COOPERATIVE}};
    attributes[0].value.clusterDim = {shape.cluster, 1, 1};
    attributes[1].value.cooperative = shape.cooperative;
    const CUlaunchConfig config{shape.blocks, 1,          1, shape.threads, 1, 1, shape.sharedBytes,
                                nullptr,      attributes, 2};
    status = gpu.launchKernelEx(&config, reinterpret_cast<CUfunction>(kernel), arguments, nullptr);
    gpu.libraryUnload(library);
  }
  for (Report& report : takeReports())
    (report.isWarning ? result.warning : result.report) = std::move(report);
  CHECK((status == CUDA_SUCCESS) == !result.report);
  gpu.memcpyDtoH(result.out.data(), buffers[0], 4 * result.out.size());
  for (CUdeviceptr buffer : buffers) gpu.memFree(buffer);
  return result;
}

void expectOutput(const std::string& body, const Shape& shape, uint32_t (*expected)(uint32_t)) {
  Words wanted;
  for (uint32_t i = 0; i < shape.threads * shape.blocks; ++i) wanted.push_back(expected(i));
  for (Shape seeded = shape; seeded.options.seed < 4; ++seeded.options.seed) {
    const Result result = simulate(body, seeded);
    INFO("seed " << seeded.options.seed << "\n" << (result.report ? render(*result.report) : ""));
    REQUIRE(!result.report);
    INFO((result.warning ? render(*result.warning) : ""));
    REQUIRE(!result.warning);
    REQUIRE(result.out == wanted);
  }
}

void expectReport(const std::string& body, const Shape& shape, const std::string& code,
                  const std::string& text) {
  const Result result = simulate(body, shape);
  INFO(body);
  REQUIRE(result.report);
  const std::string rendered = render(*result.report);
  INFO(rendered);
  CHECK(result.report->code == code);
  CHECK(rendered.find(text) != std::string::npos);

  std::set<uint32_t> marked;
  std::istringstream lines(body);
  std::string line;
  for (uint32_t number = 1; std::getline(lines, line); ++number)
    if (line.ends_with("// !")) marked.insert(number);
  std::set<uint32_t> named{result.report->place.line};
  for (const Note& note : result.report->notes) named.insert(note.place.line);
  // The harness's own lines.
  named.erase(0);
  named.erase(1000);
  CHECK(named == marked);
}

}  // namespace cutec::sim::test
