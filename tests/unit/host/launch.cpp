#include <cutec/launch.h>

#include <catch2/catch_test_macros.hpp>
#include <thread>

#include "mock_driver.h"

using namespace cutec;

namespace {

struct Launcher {
  explicit Launcher(std::vector<rt::Image> built = {{80, 0, "A", "a"}, {90, 'a', "H", nullptr}})
      : images(std::move(built)), program(images.data(), images.size(), &name, 1) {
    mock::reset();
  }
  ~Launcher() { program.unload(); }

  Status run(OpenDriver open = mock::open) { return rt::Call(program, 0, open).launch(launch, 7); }

  const char* name = "k4";
  std::vector<rt::Image> images;
  rt::Program program;
  rt::Launch launch{0, {"a.cute", 3, 5}, {2, 1, 1}, {32, 1, 1}};
};

}  // namespace

TEST_CASE_METHOD(Launcher, "a launch runs on its stream's device and restores the context") {
  mock::contexts = {mock::contextOf(0)};
  launch.stream = mock::streamOf(1);
  CHECK(run());
  launch.stream = 0;
  CHECK(run());
  CHECK(run());
  CHECK(mock::launches ==
        "k4 on 1 grid 2,1,1 block 32,1,1 shared 0 7\n"
        "k4 on 0 grid 2,1,1 block 32,1,1 shared 0 7\n"
        "k4 on 0 grid 2,1,1 block 32,1,1 shared 0 7\n");
  CHECK(mock::state.setUp == "load A;load H;");
  CHECK(mock::contexts == std::vector{mock::contextOf(0)});
}

TEST_CASE_METHOD(Launcher, "a call enters a context again only when its stream changes") {
  mock::contexts = {mock::contextOf(0)};
  {
    rt::Call call(program, mock::streamOf(1), mock::open);
    int32_t multiprocessors = 0;
    CHECK(call.deviceAttribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, multiprocessors));
    CHECK(multiprocessors == 133);
    for (const uint64_t stream : {mock::streamOf(1), uint64_t{0}, mock::streamOf(1)}) {
      launch.stream = stream;
      CHECK(call.launch(launch, 7));
    }
  }
  CHECK(mock::state.opens == 3);
  CHECK(mock::launches ==
        "k4 on 1 grid 2,1,1 block 32,1,1 shared 0 7\n"
        "k4 on 0 grid 2,1,1 block 32,1,1 shared 0 7\n"
        "k4 on 1 grid 2,1,1 block 32,1,1 shared 0 7\n");
  CHECK(mock::contexts == std::vector{mock::contextOf(0)});
}

TEST_CASE_METHOD(Launcher, "a tensor of another device stops a launch") {
  const auto failure = [&](int stream, std::initializer_list<int> devices) {
    rt::Call call(program, 0, mock::open);
    const char* names[] = {"a", "b", "c"};
    size_t count = 0;
    for (const int device : devices) call.expectDevice(names[count++], device);
    launch.stream = mock::streamOf(stream);
    return call.launch(launch, 7).message();
  };
  CHECK(failure(0, {-1, 1}) == "b: the tensor is on device 1, but the stream is on device 0");
  CHECK(failure(0, {0, 1, 0}) == "b: the tensor is on device 1, but the stream is on device 0");
  CHECK(failure(1, {0, 1, 1}) == "a: the tensor is on device 0, but the stream is on device 1");
  CHECK(mock::launches.empty());
  CHECK(failure(1, {1, -1, 1}).empty());
}

TEST_CASE_METHOD(Launcher, "with no context, one reference keeps the primary context alive") {
  const OpenDriver fresh = []() -> const Driver& {
    static const Driver driver = mock::makeDriver();
    return driver;
  };
  for (int i = 0; i < 3; ++i) CHECK(run(fresh));
  CHECK(mock::state.primaryReferences == 1);
  CHECK(mock::contexts.empty());
}

TEST_CASE_METHOD(Launcher, "sizes are checked without the driver") {
  const auto reason = [&](auto change) {
    const rt::Launch original = launch;
    change();
    const Status status = run();
    launch = original;
    return status.reason();
  };
  CHECK(reason([&] { launch.grid[1] = launch.block[0] = 0; }).empty());
  CHECK(reason([&] { launch.grid[0] = -1, launch.grid[1] = 0; }) ==
        "k4: grid extent 0 is -1, but must be from 0 to 2147483647");
  CHECK(reason([&] { launch.grid[2] = 65536; }) ==
        "k4: grid extent 2 is 65536, but must be from 0 to 65535");
  CHECK(reason([&] { launch.block[0] = 0; }) ==
        "k4: block extent 0 is 0, but must be from 1 to 1024");
  CHECK(reason([&] { launch.block[1] = 33; }) ==
        "k4: block (32, 33, 1) is over the limit of 1024 in all");
  CHECK(reason([&] { launch.cluster[0] = 3, launch.cluster[1] = launch.cluster[2] = 1; }) ==
        "k4: grid extent 0 is 2, which is not a multiple of the cluster's 3");
  launch.sharedBytes = -4;
  CHECK(run().message() == "k4: -4 bytes of shared memory is out of range (at a.cute:3:5)");
  CHECK(mock::state.opens == 0);
}

TEST_CASE_METHOD(Launcher, "shared memory and large clusters are allowed once for each device") {
  launch = {0, {}, {16, 1, 1}, {1, 1, 1}, {16, 1, 1}, 100000, 0, rt::Launch::Dependent};
  CHECK(run());
  CHECK(mock::launches ==
        "k4 on 0 grid 16,1,1 block 1,1,1 shared 100000 cluster 16,1,1 dependent 7\n");
  launch.sharedBytes = 60000;
  CHECK(run());
  launch.cluster[0] = 1;
  launch.stream = mock::streamOf(1);
  CHECK(run());
  CHECK(mock::launches.ends_with("k4 on 1 grid 16,1,1 block 1,1,1 shared 60000 7\n"));
  CHECK(mock::state.setUp ==
        "load H;shared 100000 on 0;large clusters on 0;load A;shared 60000 on 1;");
  launch.sharedBytes = 200001;
  CHECK(run().reason() == "k4: it needs 200001 bytes of shared memory, but device 1 allows 200000");
}

TEST_CASE("the best image for a device is chosen") {
  const auto choice = [](int sm) {
    Launcher launcher({{80, 0, "80"},
                       {87, 0, "87"},
                       {90, 'a', "90a"},
                       {90, 0, "90"},
                       {100, 0, "100"},
                       {100, 'f', "100f"},
                       {100, 'a', "100a"},
                       {121, 'f', "121f"}});
    mock::reset({sm});
    return launcher.run() ? mock::state.setUp : "none";
  };
  CHECK(choice(86) == "load 80;");
  CHECK(choice(89) == "load 80;");
  CHECK(choice(90) == "load 90a;");
  CHECK(choice(100) == "load 100a;");
  CHECK(choice(103) == "load 100f;");
  CHECK(choice(110) == "none");
  CHECK(choice(120) == "none");
}

TEST_CASE_METHOD(Launcher, "failures of the device and the driver say what to do") {
  mock::reset({100, 90});
  CHECK(run().message() ==
        "device 0 is sm_100, but the kernels were built for sm_80,sm_90a; compile with --arch "
        "sm_80,sm_90a,sm_100a");
  launch.stream = mock::streamOf(1);
  mock::state.launchResult = CUDA_ERROR_LAUNCH_FAILED;
  const Status status = run();
  CHECK(status.message() == "launching k4 failed with MOCK_ERROR: it broke (at a.cute:3:5)");
  CHECK(status.driverResult() == CUDA_ERROR_LAUNCH_FAILED);
  CHECK(mock::contexts.empty());
}

TEST_CASE_METHOD(Launcher, "the simulator is given PTX") {
  const OpenDriver simulator = []() -> const Driver& {
    static Driver driver = mock::makeDriver();
    driver.simulated = true;
    return driver;
  };
  CHECK(run(simulator).reason() == "the kernels were not built for the simulator");
  launch.stream = mock::streamOf(1);
  CHECK(run(simulator));
  CHECK(mock::state.setUp == "load a;");
}

TEST_CASE_METHOD(Launcher, "threads that race to a first launch load the kernel once") {
  launch.stream = mock::streamOf(0);
  launch.sharedBytes = 64;
  std::atomic<int> successes = 0;
  {
    std::vector<std::jthread> threads;
    for (int i = 0; i < 8; ++i) threads.emplace_back([&] { successes += run().ok(); });
  }
  CHECK(successes == 8);
  CHECK(mock::state.setUp == "load H;shared 64 on 0;");
}
