#include "runtime/operators/compiler.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <mutex>
#include <sstream>

#include "runtime/operators/cache.h"

namespace cutec::ops {
namespace {

namespace fs = std::filesystem;

std::mutex mutex;

void writeMessages(const CompilerMessages& messages) {
  std::fwrite(messages.printed.data(), 1, messages.printed.size(), stdout);
  std::fwrite(messages.warnings.data(), 1, messages.warnings.size(), stderr);
}

std::atomic<void (*)(const CompilerMessages&)> messageHandler = writeMessages;

void show(const CompilerMessages& messages) {
  if (!messages.printed.empty() || !messages.warnings.empty()) messageHandler.load()(messages);
}

std::string& defaultCompiler() {
  static std::string path = "cutec";
  return path;
}

// One run of the compiler, with a private folder for what goes in and comes out.
class Job {
 public:
  Job() {
    std::error_code error;
    std::string pattern = fs::temp_directory_path(error) / "cutec-XXXXXX";
    if (!error && mkdtemp(pattern.data())) folder_ = pattern + "/";
  }
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job() {
    std::error_code error;
    if (!folder_.empty()) fs::remove_all(folder_, error);
  }

  std::string path(const std::string& name) const { return folder_ + name; }

  Status write(const std::string& name, std::string_view text) const {
    if (!folder_.empty() && writeFile(path(name), text)) return {};
    return {CompileError, "cannot write the compiler's input in the temporary folder"};
  }

  Status writeSource(const std::string& name, std::string_view text) const {
    // It hides any that is above the temporary folder.
    CUTEC_TRY(write("cutec.toml", ""));
    return write(name, text);
  }

  Status read(const std::string& name, std::string& text) const {
    text = readFile(path(name)).value_or("");
    return text.empty() ? Status(CompileError, "the compiler wrote no " + name) : Status();
  }

  // What it prints goes to the file "output". An error in the source has the kind `rejected`.
  Status run(std::vector<std::string> words, Status::Code rejected = CompileError) const {
    CUTEC_TRY(write("output", ""));
    words.insert(words.begin(), compilerPath());
    int status = 0;
    if (const int error = spawn(words, status))
      return {CompileError,
              "cannot run the compiler '" + words[0] + "' (" +
                  std::generic_category().message(error) +
                  "), and the cache does not have the result; set CUTEC_COMPILER to its path"};
    if (status == 0) return {};
    if (WIFSIGNALED(status))
      return {CompileError,
              "the compiler was stopped by signal " + std::to_string(WTERMSIG(status))};
    std::string report = diagnostics();
    if (report.ends_with('\n')) report.pop_back();
    if (report.empty()) return {CompileError, "the compiler failed with no message"};
    return {WEXITSTATUS(status) == 1 ? rejected : CompileError, report};
  }

  Status compile(std::vector<std::string> words, CompilerMessages& messages) const {
    Status status = run(std::move(words));
    messages = {readFile(path("output")).value_or(""), status ? diagnostics() : ""};
    return status;
  }

 private:
  std::string diagnostics() const {
    std::string report = readFile(path("errors")).value_or("");
    for (size_t at = 0; (at = report.find(folder_, at)) != std::string::npos;)
      report.erase(at, folder_.size());
    return report;
  }

  // Returns an errno.
  int spawn(std::vector<std::string>& words, int& status) const {
    std::vector<char*> argv(words.size() + 1);
    for (size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, path("output").c_str(), O_WRONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, path("errors").c_str(),
                                     O_WRONLY | O_CREAT, 0600);
    pid_t child = 0;
    const int error = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error) return error;
    // A process that ignores SIGCHLD gets no status. Then what the child wrote tells.
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    return 0;
  }

  std::string folder_;
};

// Empty if there is no compiler that works.
std::string askFingerprint() {
  const Job job;
  std::string fingerprint;
  return job.run({"--fingerprint"}) && job.read("output", fingerprint) ? fingerprint : "";
}

// For the library's own kernels, which mean the same under any compiler: it is asked only once.
std::string compilerFingerprint() {
  static std::map<std::string, std::string> known;
  static std::mutex asking;
  const std::string path = compilerPath();
  const std::scoped_lock lock(asking);
  std::string& fingerprint = known[path];
  if (fingerprint.empty()) fingerprint = askFingerprint();
  return fingerprint;
}

// Empty if it is not there. A folder's path ends in a slash, and `$` starts a variable's name.
std::string stateOf(const std::string& path) {
  std::error_code error;
  if (path.starts_with('$')) return std::getenv(path.c_str() + 1) ? "set" : "";
  if (path.ends_with('/')) return fs::is_directory(path, error) ? "folder" : "";
  return fs::is_regular_file(path, error) ? digest(readFile(path).value_or("")) : "";
}

bool isCurrent(const CacheEntry& entry, const std::string& fingerprint) {
  if (!fingerprint.empty() && entry.fingerprint != fingerprint) return false;
  return std::ranges::all_of(entry.sources, [&](const auto& source) {
    const std::string state = stateOf(source.first);
    // The compiler's library may have gone with it.
    return state == source.second || (state.empty() && fingerprint.empty());
  });
}

// By the time of its inode, since a file that is moved or unpacked into place keeps its own.
bool changedSince(const std::string& path, std::chrono::system_clock::time_point time) {
  struct stat status{};
  if (path.ends_with('/') || stat(path.c_str(), &status) != 0) return false;
  return std::chrono::seconds(status.st_ctim.tv_sec) +
             std::chrono::nanoseconds(status.st_ctim.tv_nsec) >
         time.time_since_epoch();
}

// `make` fills in the entry's result, messages and sources.
Status cached(const std::string& key, const std::string& fingerprint, std::string& result,
              const std::function<Status(const Job&, CacheEntry&)>& make) {
  std::optional<CacheEntry> entry = readEntry(key);
  if (!entry || !isCurrent(*entry, fingerprint)) {
    entry = {.fingerprint = fingerprint};
    const auto start = std::chrono::system_clock::now();
    if (Status status = make(Job(), *entry); !status) {
      show(entry->messages);
      return status;
    }
    const auto wasEditedMeanwhile = [&](const auto& source) {
      return changedSince(source.first, start);
    };
    if (std::ranges::none_of(entry->sources, wasEditedMeanwhile)) writeEntry(key, *entry);
  }
  show(entry->messages);
  result = std::move(entry->result);
  return {};
}

// Paths that were not there count too, since an import or cutec.toml may later be found at one.
void addSources(const std::string& lookups, CacheEntry& entry) {
  std::istringstream records(lookups);
  for (std::string record; std::getline(records, record, '\0') && !record.empty();) {
    const std::string path = record.substr(1);
    const bool found = record[0] == '+';
    const std::string state = found ? stateOf(path) : "";
    entry.sources.emplace_back(path, found && state.empty() ? "deleted meanwhile" : state);
  }
}

std::vector<std::string> moduleCommand(TargetSm target) {
  return {"--emit", "module", "--arch", "sm_" + toString(target)};
}

std::string keyOf(const std::vector<std::string>& command, std::string_view source) {
  std::string key;
  for (const std::string& word : command) appendField(key, word);
  appendField(key, source);
  return key;
}

std::string absolutePath(const std::string& path) {
  std::error_code error;
  return fs::absolute(path, error);
}

// A rejection is cached too.
Status askAbout(std::vector<std::string> command, std::string_view source, std::string& printed) {
  constexpr std::string_view rejection = "rejected: ";
  CUTEC_TRY(cached(keyOf(command, source), compilerFingerprint(), printed,
                   [&](const Job& job, CacheEntry& entry) -> Status {
                     CUTEC_TRY(job.writeSource("epilogue.py", source));
                     if (command[0] == "--emit")
                       command.insert(command.end(), {"-o", job.path("")});
                     command.push_back(job.path("epilogue.py"));
                     Status status = job.run(command, Status::InvalidArgument);
                     if (status.code() != Status::InvalidArgument)
                       return status ? job.read("output", entry.result) : status;
                     entry.result = std::string(rejection) + status.message();
                     return {};
                   }));
  if (!printed.starts_with(rejection)) return {};
  const bool isSyntax = printed.substr(0, printed.find('\n')).ends_with("[syntax]");
  return {isSyntax ? InvalidSyntax : Status::InvalidArgument, printed.substr(rejection.size())};
}

}  // namespace

std::string compilerPath() {
  if (const char* chosen = std::getenv("CUTEC_COMPILER"); chosen && *chosen) return chosen;
  const std::scoped_lock lock(mutex);
  return defaultCompiler();
}

void setDefaultCompiler(std::string path) {
  const std::scoped_lock lock(mutex);
  defaultCompiler() = std::move(path);
}

void setMessageHandler(void (*handler)(const CompilerMessages&)) { messageHandler = handler; }

Status compileFile(const std::string& path, const CompileOptions& options, std::string& module) {
  const std::optional<std::string> source = readFile(path);
  if (!source) return refuse("cannot read '", path, "'");
  const fs::path file = absolutePath(path);
  std::vector<std::string> command = moduleCommand(options.target);
  command.push_back(file);
  if (options.lineInfo) command.emplace_back("-g");
  if (options.forSimulator) command.emplace_back("--sim");
  for (const std::string& folder : options.includeDirectories)
    command.insert(command.end(), {"-I", absolutePath(folder)});
  for (const auto& [name, value] : options.defines) {
    if (name.find('=') != std::string::npos)
      return refuse("the name of the define '", name, "' has a '='");
    command.insert(command.end(), {"-D", (name + '=').append(value)});
  }
  return cached(keyOf(command, *source), askFingerprint(), module,
                [&](const Job& job, CacheEntry& entry) -> Status {
                  command.insert(command.end(),
                                 {"-o", job.path(""), "--lookups", job.path("lookups")});
                  CUTEC_TRY(job.compile(command, entry.messages));
                  std::string lookups;
                  CUTEC_TRY(job.read("lookups", lookups));
                  addSources(lookups, entry);
                  return job.read(file.stem().string() + ".module", entry.result);
                });
}

Status compileText(std::string_view source, TargetSm target, std::string& module) {
  std::vector<std::string> command = moduleCommand(target);
  return cached(keyOf(command, source), compilerFingerprint(), module,
                [&](const Job& job, CacheEntry& entry) -> Status {
                  CUTEC_TRY(job.writeSource("driver.cute", source));
                  command.insert(command.end(), {job.path("driver.cute"), "-o", job.path("")});
                  CUTEC_TRY(job.compile(command, entry.messages));
                  return job.read("driver.module", entry.result);
                });
}

Status checkEpilogueText(std::string_view source, std::string& printed) {
  return askAbout({"epilogue"}, source, printed);
}

Status evaluateText(std::string_view source, std::string& printed) {
  return askAbout({"--emit", "ir", "--arch", "sm_80"}, source, printed);
}

}  // namespace cutec::ops
