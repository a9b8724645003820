#include "cmd/cuda_toolkit.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Process.h>
#include <llvm/Support/Program.h>

#include <vector>

namespace cutec::cmd {
namespace {

namespace fs = llvm::sys::fs;
using llvm::sys::path::parent_path;

std::string variable(llvm::StringRef name) { return llvm::sys::Process::GetEnv(name).value_or(""); }

// The entries of a folder whose names start with `start`, in order.
std::vector<std::string> entries(const llvm::Twine& folder, llvm::StringRef start) {
  std::vector<std::string> paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end && !error;
       entry.increment(error))
    if (llvm::sys::path::filename(entry->path()).starts_with(start)) paths.push_back(entry->path());
  llvm::sort(paths);
  return paths;
}

bool isToolkit(const std::string& folder) {
  return !folder.empty() && fs::can_execute(folder + "/bin/ptxas") &&
         fs::exists(folder + "/nvvm/libdevice/libdevice.10.bc");
}

// NVIDIA's PyPI packages share one folder, which has the shape of a toolkit. So has CUDA 12's nvcc.
std::optional<std::string> pipToolkit(llvm::StringRef prefix) {
  if (prefix.empty()) return std::nullopt;
  for (const char* library : {"/lib", "/lib64"})
    for (const std::string& python : entries(prefix + library, "python3"))
      for (const char* packages : {"/site-packages", "/dist-packages"})
        for (const char* package : {"/nvidia/cu13", "/nvidia/cuda_nvcc"})
          if (std::string folder = python + packages + package; isToolkit(folder)) return folder;
  return std::nullopt;
}

}  // namespace

std::string findCudaToolkit(const std::string& root) {
  if (std::string own = root + "/share/cutec/cuda"; isToolkit(own)) return own;
  if (auto beside = pipToolkit(root)) return *beside;
  if (std::string home = variable("CUDA_HOME"); isToolkit(home)) return home;

  // These come before the PATH's toolkit, so that `pip install` cures one that is too old.
  const std::string path = variable("PATH");
  if (auto active = pipToolkit(variable("VIRTUAL_ENV"))) return *active;
  for (const llvm::StringRef folder : llvm::split(path, ':'))
    if (auto reachable = pipToolkit(parent_path(folder.rtrim('/')))) return *reachable;
  if (const std::string home = variable("HOME"); !home.empty())
    if (auto user = pipToolkit(home + "/.local")) return *user;

  llvm::SmallString<256> real;
  if (const auto ptxas = llvm::sys::findProgramByName("ptxas");
      ptxas && !fs::real_path(*ptxas, real))
    if (std::string folder(parent_path(parent_path(real))); isToolkit(folder)) return folder;
  return "/usr/local/cuda";
}

std::optional<std::string> findCudaHeaders(const std::string& toolkit) {
  std::vector<std::string> prefixes = entries(toolkit + "/targets", "");
  prefixes.insert(prefixes.begin(), toolkit);
  prefixes.emplace_back("/usr");
  for (const std::string& prefix : prefixes)
    if (fs::exists(prefix + "/include/cuda.h")) return prefix + "/include";
  return std::nullopt;
}

}  // namespace cutec::cmd
