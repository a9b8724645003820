// The protocol's life cycle. One thread reads messages, one checks files and one answers requests,
// so that no analysis holds up anything but its own result.
#include "cmd/lsp/server.h"

#include <llvm/Support/thread.h>
#include <mlir/Tools/lsp-server-support/Transport.h>

#include <condition_variable>
#include <mutex>

#include "cmd/lsp/requests.h"
#include "frontend/threads.h"

namespace cutec::lsp {
namespace {

using Feature = json::Value (*)(const Request&);
constexpr std::pair<llvm::StringLiteral, Feature> features[] = {
    {"textDocument/codeAction", quickFixes},
    {"textDocument/completion", completion},
    {"textDocument/definition", definition},
    {"textDocument/documentSymbol", documentSymbols},
    {"textDocument/hover", hover},
    {"textDocument/inlayHint", inlayHints},
    {"textDocument/references", references},
    {"textDocument/rename", rename},
    {"textDocument/signatureHelp", signatureHelp},
    {"workspace/symbol", workspaceSymbols},
};

constexpr llvm::StringLiteral capabilities = R"({
  "positionEncoding": "utf-16",
  "textDocumentSync": {"openClose": true, "change": 1, "save": true},
  "codeActionProvider": {"codeActionKinds": ["quickfix"]},
  "completionProvider": {"triggerCharacters": ["."]},
  "definitionProvider": true,
  "documentSymbolProvider": true,
  "hoverProvider": true,
  "inlayHintProvider": true,
  "referencesProvider": true,
  "renameProvider": true,
  "signatureHelpProvider": {"triggerCharacters": ["(", ","]},
  "workspaceSymbolProvider": true
})";

// Not every editor watches files, and none watches those outside its folders.
constexpr std::chrono::milliseconds diskPollInterval(500);

class Server {
 public:
  Server(const std::string& library, const std::string& version)
      : library_(library), version_(version) {}

  bool run() {
    const std::optional<unsigned> stack = stackBytes;
    checker_ = llvm::thread(stack, [this] { checkFiles(); });
    answerer_ = llvm::thread(stack, [this] { answerRequests(); });
    mlir::lsp::JSONTransportInputOverFile input(stdin);
    for (std::string text; !exited_ && !input.isEndOfInput() && !input.hasError();)
      if (succeeded(input.readMessage(text))) receive(text);
    const bool wasShutDown = stopping_;
    stop();
    return wasShutDown;
  }

 private:
  struct Job {
    json::Value id;
    Feature feature;
    json::Object parameters;
    Documents documents;
  };

  // Output

  void reply(const json::Value& id, json::Value result) {
    const std::scoped_lock lock(outputMutex_);
    output_.reply(id, std::move(result));
  }
  void fail(const json::Value& id, const Failure& failure) {
    const std::scoped_lock lock(outputMutex_);
    output_.reply(id, llvm::make_error<mlir::lsp::LSPError>(validText(failure.message),
                                                            mlir::lsp::ErrorCode{failure.code}));
  }
  void notify(llvm::StringRef method, json::Object parameters) {
    const std::scoped_lock lock(outputMutex_);
    output_.notify(method, std::move(parameters));
  }
  void publish(const Document& document, json::Array diagnostics) {
    notify("textDocument/publishDiagnostics",
           json::Object{{"uri", document.uri},
                        {"version", document.version},
                        {"diagnostics", std::move(diagnostics)}});
  }
  void logError(const Failure& failure) {
    notify("window/logMessage", json::Object{{"type", 1}, {"message", validText(failure.message)}});
  }

  // Input

  void receive(llvm::StringRef text) {
    llvm::Expected<json::Value> parsed = json::parse(text);
    if (!parsed) return fail(nullptr, {Failure::ParseError, llvm::toString(parsed.takeError())});
    json::Object* message = parsed->getAsObject();
    const json::Value* id = message ? message->get("id") : nullptr;
    const auto method = message ? message->getString("method") : std::nullopt;
    if (!method) {
      if (!id || (!message->get("result") && !message->get("error")))
        fail(id ? *id : nullptr, {Failure::InvalidRequest, "a request needs a method"});
      return;
    }
    json::Object* given = message->getObject("params");
    json::Object parameters = given ? std::move(*given) : json::Object();
    try {
      id ? onRequest(*id, *method, std::move(parameters)) : onNotification(*method, parameters);
    } catch (const Failure& failure) {
      id ? fail(*id, failure) : logError(failure);
    }
  }

  void onRequest(const json::Value& id, llvm::StringRef method, json::Object parameters) {
    if (stopping_) throw Failure{Failure::InvalidRequest, "the server has shut down"};
    if (method == "initialize") return reply(id, initialize(parameters));
    if (!initialized_) throw Failure{Failure::NotInitialized, "`initialize` must come first"};
    if (method == "shutdown") {
      stop();
      return reply(id, nullptr);
    }
    const auto* found = llvm::find_if(features, [&](auto& entry) { return entry.first == method; });
    if (found == std::end(features))
      throw Failure{Failure::MethodNotFound, fmt::format("there is no method `{}`", method)};
    const std::scoped_lock lock(mutex_);
    jobs_.push_back({id, found->second, std::move(parameters), documents_});
    wake_.notify_all();
  }

  json::Object initialize(const json::Object& parameters) {
    if (initialized_) throw Failure{Failure::InvalidRequest, "`initialize` was sent twice"};
    const auto addRoot = [&](std::optional<llvm::StringRef> uri) {
      if (uri && uri->starts_with("file:")) roots_.push_back(pathOfUri(*uri, {}));
    };
    if (const json::Array* folders = parameters.getArray("workspaceFolders"))
      for (const json::Value& folder : *folders)
        if (const json::Object* fields = folder.getAsObject()) addRoot(fields->getString("uri"));
    if (roots_.empty()) addRoot(parameters.getString("rootUri"));
    const json::Object* hints = &parameters;
    for (const char* key : {"capabilities", "workspace", "inlayHint"})
      hints = hints ? hints->getObject(key) : nullptr;
    refreshesHints_ = hints && hints->getBoolean("refreshSupport") == true;
    initialized_ = true;
    return json::Object{{"capabilities", llvm::cantFail(json::parse(capabilities))},
                        {"serverInfo", json::Object{{"name", "cutec"}, {"version", version_}}}};
  }

  void onNotification(llvm::StringRef method, const json::Object& parameters) {
    exited_ = method == "exit";
    if (!initialized_ || stopping_) return;
    if (method == "$/cancelRequest") return cancel(parameters.get("id"));
    const std::scoped_lock lock(mutex_);
    if (method == "textDocument/didOpen" || method == "textDocument/didChange") {
      store(parameters, method == "textDocument/didOpen");
    } else if (method == "textDocument/didClose") {
      const auto closed = documents_.extract(
          realPath(pathOfUri(stringAt(objectAt(parameters, "textDocument"), "uri"), roots_)));
      if (closed) publish(*closed.mapped(), {});
    } else if (method != "textDocument/didSave") {
      return;
    }
    outdated_ = true;
    wake_.notify_all();
  }

  void store(const json::Object& parameters, bool isNew) {
    const json::Object& document = objectAt(parameters, "textDocument");
    const json::Object* contents = &document;
    if (!isNew) {
      const json::Array* changes = parameters.getArray("contentChanges");
      contents = changes && !changes->empty() ? changes->back().getAsObject() : nullptr;
      if (!contents || contents->getObject("range"))
        throw Failure{Failure::InvalidParams, "a change must hold the whole text"};
    }
    const llvm::StringRef uri = stringAt(document, "uri");
    auto stored = std::make_shared<const Document>(Document{uri.str(), pathOfUri(uri, roots_),
                                                            stringAt(*contents, "text").str(),
                                                            integerAt(document, "version")});
    lastEdited_ = realPath(stored->path);
    documents_[lastEdited_] = std::move(stored);
  }

  void cancel(const json::Value* id) {
    const std::scoped_lock lock(mutex_);
    if (!id) return;
    if (running_ == *id) requestCancelled_ = true;
    const auto waiting = llvm::find_if(jobs_, [&](const Job& job) { return job.id == *id; });
    if (waiting == jobs_.end()) return;
    fail(*id, {Failure::Cancelled, "the request was cancelled"});
    jobs_.erase(waiting);
  }

  // The requests that came before are answered first, unless the client has left.
  void stop() {
    if (stopping_) return;
    {
      const std::scoped_lock lock(mutex_);
      stopping_ = outdated_ = true;
      if (exited_ || std::feof(stdin)) {
        requestCancelled_ = true;
        jobs_.clear();
      }
    }
    wake_.notify_all();
    checker_.join();
    answerer_.join();
  }

  // Workers

  void answerRequests() {
    Project project(library_, requestCancelled_);
    while (true) {
      std::unique_lock lock(mutex_);
      running_.reset();
      wake_.wait(lock, [&] { return stopping_ || !jobs_.empty(); });
      if (jobs_.empty()) return;
      Job job = std::move(jobs_.front());
      jobs_.pop_front();
      running_ = job.id;
      requestCancelled_ = false;
      lock.unlock();
      try {
        project.update(std::move(job.documents));
        json::Value result = job.feature({project, job.parameters, roots_});
        project.throwIfCancelled();
        reply(job.id, std::move(result));
      } catch (const Failure& failure) {
        fail(job.id, requestCancelled_ ? Failure{Failure::Cancelled, "the request was cancelled"}
                                       : failure);
      }
    }
  }

  void checkFiles() {
    Project project(library_, outdated_);
    while (true) {
      std::unique_lock lock(mutex_);
      wake_.wait_for(lock, diskPollInterval, [&] { return outdated_.load(); });
      if (stopping_) return;
      const bool edited = outdated_.exchange(false);
      const Documents documents = documents_;
      const std::string first = lastEdited_;
      lock.unlock();
      if (!project.update(documents) && !edited) continue;
      std::erase_if(published_, [&](auto& entry) { return !documents.contains(entry.first); });
      // Any of them may import what has changed.
      for (const bool isFirst : {true, false})
        for (const auto& [path, document] : documents)
          if ((path == first) == isFirst && !outdated_) check(project, path, document);
      if (refreshesHints_ && !outdated_ && (!edited || documents.size() > 1)) {
        const std::scoped_lock output(outputMutex_);
        output_.call("workspace/inlayHint/refresh", json::Object(), ++lastCallId_);
      }
    }
  }

  void check(Project& project, const std::string& path,
             const std::shared_ptr<const Document>& document) {
    try {
      Published result{document, diagnose(project, document->path)};
      const std::scoped_lock lock(mutex_);
      if (outdated_ || published_[path] == result) return;
      publish(*document, result.second);
      published_[path] = std::move(result);
    } catch (const Failure& failure) {
      logError(failure);
    }
  }

  const std::string& library_;
  const std::string& version_;
  std::vector<std::string> roots_;
  std::atomic<bool> refreshesHints_ = false;
  bool initialized_ = false;
  bool exited_ = false;
  llvm::thread checker_;
  llvm::thread answerer_;

  // The checker's own.
  using Published = std::pair<std::shared_ptr<const Document>, json::Array>;
  std::map<std::string, Published> published_;
  int64_t lastCallId_ = 0;

  std::mutex outputMutex_;
  mlir::lsp::JSONTransport output_{stdin, llvm::outs()};

  // Guards what follows. It is taken before `outputMutex_`.
  std::mutex mutex_;
  std::condition_variable wake_;
  bool stopping_ = false;
  Documents documents_;
  std::string lastEdited_;
  // Set by a change that the checker has not seen, which also cancels its analysis.
  std::atomic<bool> outdated_ = false;
  std::deque<Job> jobs_;
  std::optional<json::Value> running_;
  std::atomic<bool> requestCancelled_ = false;
};

}  // namespace

bool serve(const std::string& libraryDirectory, const std::string& version) {
  return Server(libraryDirectory, version).run();
}

}  // namespace cutec::lsp
