#include "cmd/variants.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Threading.h>

#include <mutex>

#include "frontend/threads.h"

namespace cutec::cmd {
namespace {

// Evaluation writes to its workspace, so each thread runs the file in one of its own.
struct Worker {
  explicit Worker(const Invocation& call) : context(call) {}

  Context context;
  std::vector<std::unique_ptr<sema::Analysis>> analyses;
  std::vector<Variant*> built;
};

class Builder {
 public:
  Builder(Target target, const sema::Families& found, CompileVariant compile,
          llvm::function_ref<void()> onEach)
      : variants(found.labels.size()),
        target_(target),
        found_(found),
        compile_(compile),
        onEach_(onEach) {}

  // Takes variants in order, until none is left.
  void work(const std::shared_ptr<Worker>& worker) {
    Context& context = worker->context;
    const ParsedFile* file = context.open(context.call.operands[0]);
    size_t ticket = next_++;
    std::string printed;
    llvm::raw_string_ostream output(printed);

    sema::Families families{.request = found_.request};
    families.claim = [&](uint32_t variant) {
      printed.clear();
      return variant == ticket;
    };
    families.accept = [&](const ir::Function* entry, Diagnostics diagnostics) {
      Variant& variant = *worker->built.emplace_back(&variants[ticket]);
      variant = {entry, &context.workspace.sources, {}, std::move(diagnostics), printed, worker};
      if (entry) variant.code = compile_(entry, *variant.sources);
      llvm::append_range(variant.diagnostics, variant.code.diagnostics);
      if (hasErrors(variant.diagnostics)) variant.entry = nullptr;
      ticket = next_++;
      const std::scoped_lock lock(mutex_);
      if (onEach_) onEach_();
    };

    sema::Options options = context.semaOptions(target_);
    options.output = &output;
    options.families = &families;
    // These count all that the process, or the analysis, has made.
    options.limits.bytes *= variants.size();
    options.limits.operations *= variants.size();
    while (ticket < variants.size()) {
      families.labels.clear();
      if (file) worker->analyses.push_back(sema::analyse(context.workspace, *file, options));
      if (ticket >= variants.size()) break;
      // A limit has ended the analysis within this variant, or the file is not what it was.
      Diagnostics diagnostics = file ? worker->analyses.back()->diagnostics : Diagnostics();
      if (!hasErrors(diagnostics))
        diagnostics = {{.code = "io", .message = "the file changed while it was being compiled"}};
      families.accept(nullptr, std::move(diagnostics));
    }
  }

  std::vector<Variant> variants;

 private:
  Target target_;
  const sema::Families& found_;
  CompileVariant compile_;
  llvm::function_ref<void()> onEach_;
  std::atomic<size_t> next_ = 0;
  std::mutex mutex_;
};

// Gives the context the worker's files, and places its diagnostics in them.
void adopt(Context& context, const Worker& worker) {
  Sources& sources = context.workspace.sources;
  std::vector<FileId> ids{0};
  for (const SourceFile& file : worker.context.workspace.sources.files()) {
    const auto same = llvm::find_if(sources.files(), [&](const SourceFile& own) {
      return own.path() == file.path() && own.text() == file.text();
    });
    ids.push_back(same != sources.files().end()
                      ? same->id()
                      : sources.add(file.path(), file.text(), file.isLibrary()).id());
  }
  for (Variant* variant : worker.built) {
    for (Diagnostic& diagnostic : variant->diagnostics) {
      diagnostic.span.file = ids[diagnostic.span.file];
      for (Label& note : diagnostic.notes) note.span.file = ids[note.span.file];
    }
  }
  for (const llvm::StringRef record : llvm::split(worker.context.lookups, '\0'))
    if (const std::string whole = record.str() + '\0';
        !llvm::StringRef(context.lookups).contains(whole))
      context.lookups += whole;
}

}  // namespace

std::vector<Variant> buildVariants(Context& context, Target target, const sema::Families& found,
                                   CompileVariant compile, llvm::function_ref<void()> onEach) {
  Builder builder(target, found, compile, onEach);
  std::vector<std::shared_ptr<Worker>> workers(std::min<size_t>(
      builder.variants.size(), llvm::hardware_concurrency().compute_thread_count()));
  inParallel(workers.size(), [&](size_t i) {
    workers[i] = std::make_shared<Worker>(context.call);
    builder.work(workers[i]);
  });
  for (const std::shared_ptr<Worker>& worker : workers) adopt(context, *worker);
  return std::move(builder.variants);
}

}  // namespace cutec::cmd
