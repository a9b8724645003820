#include "runtime/operators/cache.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "runtime/operators/compiler.h"
#include "runtime/plan/module.h"
#include "support.h"

namespace cutec::ops::test {
namespace {

namespace fs = std::filesystem;

std::string onlyEntry() { return fs::directory_iterator(cacheDirectory())->path(); }

// Exports a function that has the name `NAME`.
const std::string exporter =
    "import cutec\nfrom cutlass import cute\n@cute.jit\ndef f(): pass\n"
    "cutec.export(cute.compile(f), name=NAME)\n";

std::string entryName(const std::string& bytes) {
  plan::Module module;
  succeeds(module.load(bytes));
  return std::string(module.entryName(0));
}

template <class Body>
pid_t inChild(Body body) {
  const pid_t child = fork();
  if (child == 0) _exit(body() ? 0 : 1);
  return child;
}

int outcome(pid_t child) {
  int status = 0;
  waitpid(child, &status, 0);
  return status;
}

TEST_CASE_METHOD(Sandbox, "a damaged entry is a miss") {
  writeEntry("key", {"compiler", "result", {{"path", "sum"}}});
  const std::string path = onlyEntry(), whole = *readFile(path);
  CHECK(readEntry("key")->result == "result");
  for (size_t i = 0; i < whole.size(); ++i) {
    std::string flipped = whole;
    flipped[i] ^= 4;
    for (const std::string& damaged : {flipped, whole.substr(0, i)}) {
      writeFile(path, damaged);
      const std::optional<CacheEntry> entry = readEntry("key");
      CHECK((!entry || entry->result == "result"));
    }
  }
  fs::remove(path);
  writeEntry("other", {"compiler", "another's result"});
  fs::rename(onlyEntry(), path);
  CHECK(!readEntry("key"));
}

TEST_CASE_METHOD(Sandbox, "a writer that is killed leaves the old entry") {
  writeEntry("key", {"", "old"});
  CHECK(WIFSIGNALED(outcome(inChild([] {
    const rlimit small{1000, 1000}, none{};
    setrlimit(RLIMIT_CORE, &none);
    setrlimit(RLIMIT_FSIZE, &small);
    std::signal(SIGXFSZ, SIG_DFL);
    writeEntry("key", {"", std::string(100000, 'x')});
    return true;
  }))));
  CHECK(readEntry("key")->result == "old");
}

TEST_CASE_METHOD(Sandbox, "processes share an entry") {
  std::vector<pid_t> children;
  for (const char letter : {'a', 'b', 'c'})
    children.push_back(inChild([&] {
      for (int turn = 0; turn < 30; ++turn) {
        writeEntry("key", {"", std::string(100000, letter)});
        const std::optional<CacheEntry> entry = readEntry("key");
        if (!entry || entry->result != std::string(100000, entry->result[0])) return false;
      }
      return true;
    }));
  for (const pid_t child : children) CHECK(outcome(child) == 0);
}

TEST_CASE_METHOD(Sandbox, "modules are keyed by their text, target and compiler") {
  const std::string source = "NAME = 'first'\n" + exporter;
  std::string bytes;
  succeeds(compileText(source, target("90a"), bytes));
  const auto written = fs::last_write_time(onlyEntry());
  succeeds(compileText(source, target("90a"), bytes));
  CHECK(fs::last_write_time(onlyEntry()) == written);

  const std::string other = folder + "/other";
  writeFile(other,
            "#!/bin/sh\n[ $1 = --fingerprint ] && echo other && exit\necho it ran >&2; exit 1\n");
  fs::permissions(other, fs::perms::owner_all);
  compiler.set(other.c_str());
  fails(compileText(source, target("90a"), bytes), "it ran", CompileError);

  compiler.set("/nonexistent/cutec");
  succeeds(compileText(source, target("90a"), bytes));
  CHECK(entryName(bytes) == "first");
  fails(compileText(source, target("80"), bytes), "cannot run the compiler", CompileError);
  fails(compileText(source + "\n", target("90a"), bytes), "cannot run the compiler", CompileError);

  compiler.set(CUTEC_TEST_COMPILER);
  fails(compileText(exporter, target("90a"), bytes), "driver.cute:5:", CompileError);
  cache.set((other + "/below a file").c_str());
  succeeds(compileText(source, target("90a"), bytes));
}

TEST_CASE_METHOD(Sandbox, "a file is compiled again when what it imports changes") {
  const std::string file = folder + "/main.cute", included = folder + "/included";
  CompileOptions options{target("90a"), {included}, {{"SUFFIX", "1"}}};
  const auto name = [&] {
    std::string bytes;
    const Status status = compileFile(file, options, bytes);
    return status ? entryName(bytes) : "failed";
  };
  fs::create_directory(included);
  writeFile(file, "import cutec\nfrom part import STEM\nNAME = STEM + cutec.defines['SUFFIX']\n" +
                      exporter);
  writeFile(included + "/part.cute", "STEM = 'a'");
  CHECK(name() == "a1");
  writeFile(included + "/part.cute", "STEM = 'b'");
  CHECK(name() == "b1");
  writeFile(folder + "/part.cute", "STEM = 'c'");
  CHECK(name() == "c1");
  options.defines["SUFFIX"] = "2";
  CHECK(name() == "c2");
  compiler.set("/nonexistent/cutec");
  CHECK(name() == "c2");
  writeFile(folder + "/part.cute", "STEM = 'd'");
  CHECK(name() == "failed");
}

TEST_CASE_METHOD(Sandbox, "a file is compiled again when one that was looked for appears") {
  const std::string file = folder + "/src/main.cute";
  const auto name = [&] {
    std::string bytes;
    succeeds(compileFile(file, {.target = target("90a")}, bytes));
    return entryName(bytes);
  };
  fs::create_directories(folder + "/src/package");
  writeFile(file,
            "import cutec\nfrom package.part import STEM\n"
            "try:\n  from extra.part import STEM\nexcept ImportError:\n  pass\n"
            "NAME = STEM + cutec.defines.get('SUFFIX', '')\n" +
                exporter);
  writeFile(folder + "/src/package/part.py", "STEM = 'a'");
  CHECK(name() == "a");
  writeFile(folder + "/src/package/part.cute", "STEM = 'b'");
  CHECK(name() == "b");
  writeFile(folder + "/cutec.toml", "include = ['more']\n[defines]\nSUFFIX = '1'\n");
  CHECK(name() == "b1");
  fs::create_directories(folder + "/more/extra");
  writeFile(folder + "/more/extra/part.cute", "STEM = 'c'");
  CHECK(name() == "c1");
}

TEST_CASE_METHOD(Sandbox, "text is compiled without the temporary folder's cutec.toml") {
  writeFile(folder + "/cutec.toml", "not toml");
  const Variable temporary("TMPDIR", folder.c_str());
  std::string bytes;
  succeeds(compileText("NAME = 'a'\n" + exporter, target("90a"), bytes));
}

}  // namespace
}  // namespace cutec::ops::test
