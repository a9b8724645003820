// The observers behind each question.
#include "sema/inspect/inspect.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Path.h>

#include <chrono>
#include <ctime>

#include "sema/inspect/resolver.h"
#include "sema/library.h"

namespace cutec::sema {
namespace {

constexpr unsigned maxSightingsEach = 9;

bool hasDynamicPart(Evaluator& ev, Value value, llvm::SmallPtrSetImpl<const Object*>& seen) {
  if (value.isDynamic()) return !value.isLiteral();
  if (!value.isObject() || !seen.insert(value.asObject()).second) return false;
  ev.checkStack();
  const auto any = [&](Values parts) {
    return llvm::any_of(parts, [&](Value part) { return hasDynamicPart(ev, part, seen); });
  };
  switch (value.kind()) {
    case Kind::Tuple: return any(value.as<Tuple>()->items);
    case Kind::Record: return any(value.as<Record>()->parts(ev));
    case Kind::List:
    case Kind::Dict: return any(value.as<Cells>()->items);
    case Kind::Instance: return any(value.as<Cells>()->items) || any(value.as<Instance>()->base);
    case Kind::Range: {
      const Range& range = *value.as<Range>();
      return any({range.start, range.stop, range.step});
    }
    default: return false;
  }
}

// Ends a run that has long reached no new code, so that a runaway program delays no answer.
class Impatient final : public Observer {
 public:
  Impatient(Observer& inner, const Subject& subject) : inner_(inner), subject_(subject) {}

  void reached(Evaluator& ev, Frame& frame, const ast::Stmt& statement) override {
    inner_.reached(ev, frame, statement);
    visit(&statement);
  }
  void saw(Evaluator& ev, const ast::Expr& node, Value value) override {
    inner_.saw(ev, node, value);
    visit(&node);
  }
  void stepped() override {
    if (std::exchange(progressed_, false)) lastProgress_ = now();
    // An earlier run has already waited here.
    const bool isKnown = visited_.size() == subject_.stalledAfter;
    if (now() - lastProgress_ < (isKnown ? patience / 10 : patience)) return;
    subject_.wasCutShort = true;
    subject_.stalledAfter = visited_.size();
    throw Stop{};
  }
  void finished(Evaluator& ev) override {
    lastProgress_ = now();
    inner_.finished(ev);
    visited_.clear();
  }
  bool needsFunctions() const override { return inner_.needsFunctions(); }
  size_t mark() const override { return inner_.mark(); }
  void forgetSince(size_t mark) override { inner_.forgetSince(mark); }

 private:
  static constexpr unsigned repeatsBetweenChecks = 64;
  static constexpr std::chrono::milliseconds patience{250};

  // The thread's own time, so that a busy machine changes no answer.
  static std::chrono::nanoseconds now() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
  }

  void visit(const void* node) {
    if (visited_.insert(node).second) {
      progressed_ = true;
    } else if (++repeats_ % repeatsBetweenChecks == 0) {
      stepped();
    }
  }

  Observer& inner_;
  const Subject& subject_;
  llvm::DenseSet<const void*> visited_;
  std::chrono::nanoseconds lastProgress_{};
  unsigned repeats_ = 0;
  bool progressed_ = true;
};

class Watcher final : public Observer {
 public:
  explicit Watcher(llvm::ArrayRef<const ast::Expr*> nodes) : nodes_(nodes.begin(), nodes.end()) {}

  void saw(Evaluator& ev, const ast::Expr& node, Value value) override {
    if (busy_ || !nodes_.contains(&node)) return;
    if (!value.isBound() || value.isUnknown() || value.is(Kind::Escaped)) return;
    llvm::hash_code place =
        llvm::hash_combine(&node, ev.session.staging.entry, ev.session.options.target.sm);
    for (const CallRecord& call : ev.session.running.calls)
      place = llvm::hash_combine(place, call.site.file, call.site.begin);
    if (counts_[place] == maxSightingsEach) return;
    // A `__repr__` may be the user's own code.
    const llvm::SaveAndRestore busy(busy_, true);
    Sighting sighting{.node = &node, .target = ev.session.options.target};
    if (!harmlessly(ev, [&] { describe(ev, value, sighting); })) return;
    sightings.push_back(std::move(sighting));
    places_.push_back(place);
    ++counts_[place];
  }

  size_t mark() const override { return sightings.size(); }
  void forgetSince(size_t mark) override {
    for (; sightings.size() > mark; sightings.pop_back()) --counts_[places_.pop_back_val()];
  }

  std::vector<Sighting> sightings;

 private:
  static void describe(Evaluator& ev, Value value, Sighting& sighting) {
    llvm::SmallPtrSet<const Object*, 16> seen;
    sighting.type = typeName(ev, value);
    sighting.staging = !hasDynamicPart(ev, value, seen) ? Sighting::Static
                       : value.isDynamic()              ? Sighting::Dynamic
                                                        : Sighting::PartlyDynamic;
    for (const CallRecord& call : ev.session.running.calls)
      if (call.function->enclosing->isUser)
        sighting.calls.push_back({call.site, call.function->code->name.str().str()});
    if (llvm::is_contained({Kind::Function, Kind::Method, Kind::Native, Kind::Module},
                           value.kind()))
      return;
    const auto* type = value.as<Class>();
    if (type) sighting.type = "type";
    attempt(ev, [&] {
      const llvm::SaveAndRestore shows(ev.showsUnknowns, true);
      sighting.text = type ? type->name.str().str() : reprOf(ev, value);
      if (llvm::StringRef(sighting.text).ends_with(" object>")) sighting.text = strOf(ev, value);
    });
    if (sighting.text == "?" || llvm::StringRef(sighting.text).ends_with(" object>"))
      sighting.text.clear();
  }

  llvm::DenseSet<const ast::Expr*> nodes_;
  llvm::DenseMap<llvm::hash_code, unsigned> counts_;
  llvm::SmallVector<llvm::hash_code> places_;
  bool busy_ = false;
};

// Learns whose members the uses of a name are, and then resolves them.
class Finder final : public Observer {
 public:
  Finder(const Index& index, Symbol name, bool throughRenames) : throughRenames_(throughRenames) {
    for (const Occurrence& occurrence : index.occurrences) {
      if (occurrence.name != name) continue;
      references.push_back({occurrence});
      const auto* call = occurrence.node->dynCast<ast::Call>();
      if (const auto* member = (call ? call->callee : occurrence.node)->dynCast<ast::Attribute>())
        owners_[member->object];
    }
  }

  void saw(Evaluator& ev, const ast::Expr& node, Value value) override {
    const auto found = owners_.find(&node);
    if (found == owners_.end()) return;
    if (value.isUnknown()) {
      unknownOwners_.insert(&node);
      return;
    }
    const bool hasOwn = value.is(Kind::Module) || value.is(Kind::Class) || value.is(Kind::Super);
    found->second.insert(hasOwn ? value.asObject() : typeOf(ev, value));
  }

  void finished(Evaluator& ev) override {
    Resolver resolver(ev);
    for (Reference& reference : references)
      afterwards(ev, [&] {
        for (const Site site : sitesOf(resolver, *ev.session.modules.main, reference)) {
          Definition found = resolver.describe(site);
          reference.isOpen |= !found.span;
          reference.overrides |= resolver.overrides(site);
          if (found.span && llvm::none_of(reference.definitions,
                                          [&](auto& known) { return known.span == found.span; }))
            reference.definitions.push_back(std::move(found));
        }
      });
    for (auto& entry : owners_) entry.second.clear();
  }

  bool needsFunctions() const override { return !owners_.empty(); }

  std::vector<Reference> references;

 private:
  std::vector<Site> sitesOf(Resolver& resolver, Module& main, Reference& reference) {
    const Occurrence& occurrence = reference.occurrence;
    if (occurrence.form == Occurrence::Imported) return {resolver.imported({&main, &occurrence})};
    const auto* call = occurrence.node->dynCast<ast::Call>();
    const ast::Expr& node = call ? *call->callee : *occurrence.node;
    std::vector<Site> sites;
    if (const auto* member = node.dynCast<ast::Attribute>()) {
      for (Object* owner : owners_.lookup(member->object).takeVector())
        sites.push_back(resolver.member(owner, member->name));
      if (unknownOwners_.contains(member->object) && !resolver.named(main, node).module)
        reference.isOpen = true;
    }
    if (sites.empty()) sites.push_back(resolver.named(main, node));
    // A second import of the name may bring in something else.
    if (occurrence.alias) sites.push_back({&main, &occurrence});
    for (Site& site : sites) {
      site = resolver.follow(site, throughRenames_ || call);
      if (call) site = resolver.parameter(site, occurrence.name);
    }
    return sites;
  }

  bool throughRenames_;
  llvm::DenseMap<const ast::Expr*, llvm::SetVector<Object*>> owners_;
  llvm::DenseSet<const ast::Expr*> unknownOwners_;
};

// Evaluates an expression before a statement; or, if that never runs, among the file's globals.
class Probe final : public Observer {
 public:
  using Use = llvm::function_ref<void(Resolver&, Value)>;

  Probe(const Subject& subject, uint32_t offset, llvm::StringRef text, Use use)
      : index(subject.file), use_(use), text_(*subject.workspace.parseAnnotation(text)) {
    for (const auto [statement, owner] : index.statements) {
      const ast::Code* code = index.scopes[owner].code;
      const bool isPastLambda =
          code && code->name == "<lambda>"_sym && statement->span.end < offset;
      if (statement->span.begin > offset || isPastLambda) continue;
      statement_ = statement;
      scope = owner;
    }
  }

  void reached(Evaluator& ev, Frame& frame, const ast::Stmt& statement) override {
    if (&statement == statement_ && attempts_++ < maxSightingsEach) look(ev, &frame);
    // The rest of the file cannot change the answer.
    if (done_) throw Stop{};
  }
  void finished(Evaluator& ev) override {
    afterwards(ev, [&] { look(ev, nullptr); });
  }

  const Index index;
  ast::ScopeId scope = 0;

 private:
  Value variable(Evaluator& ev, const Frame* frame, Symbol name) const {
    for (; frame && frame->parent; frame = frame->parent)
      if (const auto slot = llvm::find(frame->scope->slots, name);
          slot != frame->scope->slots.end())
        return frame->items[slot - frame->scope->slots.begin()];
    for (ast::ScopeId outer = scope; outer; outer = index.scopes[outer].parent)
      if (!index.scopes[outer].type && index.declaration(outer, name))
        return ev.session.reports.errorUnknown;
    const int slot = ev.session.modules.main->find(name);
    return slot < 0 ? Value() : readGlobal(ev, *ev.session.modules.main, slot);
  }

  void look(Evaluator& ev, const Frame* frame) {
    const ast::Expr* expr = soleExpression(text_);
    if (done_ || !expr) return;
    const llvm::SaveAndRestore<const ast::Stmt*> busy(statement_, nullptr);
    harmlessly(ev, [&] {
      Module* names = makeModule(ev, "", &text_);
      for (const auto [slot, name] : llvm::enumerate(text_.resolution.scopes[0].slots))
        names->items[slot] = variable(ev, frame, name);
      const Value value = known(evaluate(ev, *makeModuleFrame(ev, *names), expr));
      Resolver resolver(ev);
      done_ = true;
      use_(resolver, value);
    });
  }

  Use use_;
  const ParsedFile& text_;
  const ast::Stmt* statement_ = nullptr;
  unsigned attempts_ = 0;
  bool done_ = false;
};

// Imports a module once the file has run.
class Importer final : public Observer {
 public:
  Importer(llvm::StringRef name, Probe::Use use) : name_(name), use_(use) {}

  void finished(Evaluator& ev) override {
    if (std::exchange(done_, true)) return;
    const llvm::StringRef absolute = name_.ltrim('.');
    std::vector<Symbol> path;
    for (const llvm::StringRef part : llvm::split(absolute, '.'))
      if (!part.empty()) path.emplace_back(part);
    ast::ImportFrom statement{};
    statement.kind = ast::Kind::ImportFrom;
    statement.level = name_.size() - absolute.size();
    statement.module = path;
    afterwards(ev, [&] {
      Resolver resolver(ev);
      use_(resolver, name_.empty()
                         ? Value()
                         : importedModule(ev, *ev.session.modules.main, statement, nullptr));
    });
  }
  bool needsFunctions() const override { return false; }

 private:
  llvm::StringRef name_;
  Probe::Use use_;
  bool done_ = false;
};

Definition describeMember(Resolver& resolver, Symbol name, llvm::function_ref<Site()> find) {
  Definition member;
  harmlessly(resolver.ev, [&] { member = resolver.describe(resolver.follow(find(), true)); });
  member.name = name.str();
  return member;
}

// The text that names a parameter's class: its annotation, or the class of which it is `self`.
llvm::StringRef declaredClass(const Subject& subject, const Probe& place, Symbol name) {
  const Index& index = place.index;
  for (ast::ScopeId scope = place.scope; scope; scope = index.scopes[scope].parent) {
    const Occurrence* found = index.scopes[scope].type ? nullptr : index.declaration(scope, name);
    if (!found) continue;
    if (!found->parameter) break;
    if (const ast::Expr* annotation = found->parameter->annotation)
      return subject.workspace.sources.text(annotation->span);
    const ast::ClassDef* owner = index.scopes[index.scopes[scope].parent].type;
    return owner && name == "self"_sym ? owner->target->symbol.str() : "";
  }
  return "";
}

}  // namespace

Diagnostics Subject::check(Observer* observer) const {
  Options each = options;
  std::optional<Impatient> impatient;
  if (observer) each.observer = &impatient.emplace(*observer, *this);
  Diagnostics all = targets.empty() ? checkForAnyTarget(workspace, file, each) : Diagnostics();
  for (const Target target : targets) {
    each.target = target;
    llvm::append_range(all, analyse(workspace, file, each)->diagnostics);
  }
  wasCutShort |= llvm::any_of(all, [](const Diagnostic& found) { return found.code == "limit"; });
  return all;
}

std::vector<Sighting> watch(const Subject& subject, llvm::ArrayRef<const ast::Expr*> nodes) {
  Watcher watcher(nodes);
  subject.check(&watcher);
  return std::move(watcher.sightings);
}

std::vector<Reference> resolve(const Subject& subject, const Index& index, Symbol name,
                               bool throughRenames) {
  Finder finder(index, name, throughRenames);
  if (!finder.references.empty()) subject.check(&finder);
  return std::move(finder.references);
}

Members membersOf(const Subject& subject, uint32_t offset, llvm::StringRef object) {
  Members members;
  llvm::DenseSet<Symbol> listed;
  const Probe* place = nullptr;
  const auto list = [&](Resolver& resolver, Value owner) {
    Evaluator& ev = resolver.ev;
    const auto add = [&](Symbol name, llvm::function_ref<Site()> find) {
      if (listed.insert(name).second) members.known.push_back(describeMember(resolver, name, find));
    };
    if (object.empty()) {
      const Index& index = place->index;
      for (ast::ScopeId scope = place->scope;; scope = index.scopes[scope].parent) {
        if (scope == place->scope || !index.scopes[scope].type)
          for (const Occurrence& name : index.occurrences)
            if (name.form == Occurrence::Variable && name.binds && name.scope == scope)
              add(name.name, [&] { return Site{ev.session.modules.main, &name}; });
        if (!scope) break;
      }
      owner = ev.builtins;
    }
    if (const auto* module = owner.as<Module>(); module && !object.empty())
      members.directories = module->directories;
    for (const Symbol name : attributeNames(ev, owner))
      add(name, [&] { return resolver.member(owner, name); });
  };
  Probe probe(subject, offset, object.empty() ? "None" : object, list);
  place = &probe;
  subject.check(&probe);
  if (!members.known.empty()) return members;

  // A function that nothing calls yet has no arguments to look at.
  const auto listClass = [&](Resolver& resolver, Value type) {
    if (!type.is(Kind::Class)) return;
    list(resolver, type);
    for (const Site field : resolver.storedFields(*type.as<Class>()))
      if (listed.insert(field.occurrence->name).second)
        members.known.push_back(resolver.describe(field));
  };
  if (const llvm::StringRef type = declaredClass(subject, probe, Symbol(object)); !type.empty()) {
    Probe second(subject, offset, type, listClass);
    subject.check(&second);
  }
  return members;
}

Definition moduleNamed(const Subject& subject, llvm::StringRef name) {
  Definition found;
  const auto read = [&](Resolver& resolver, Value module) {
    found = resolver.describe({module.as<Module>()});
  };
  Importer importer(name, read);
  subject.check(&importer);
  return found;
}

Members membersOfModule(const Subject& subject, llvm::StringRef name) {
  Members members;
  const auto list = [&](Resolver& resolver, Value owner) {
    Session& session = resolver.ev.session;
    if (name.empty()) {
      const llvm::StringRef path = session.workspace.sources[subject.file.module.file].path();
      members.directories = subject.options.includeDirectories;
      llvm::append_range(members.directories, libraryRoots(subject.options));
      members.directories.emplace_back(llvm::sys::path::parent_path(path));
      for (const auto& builtin : session.modules.builtin)
        members.known.push_back({.form = Definition::Module, .name = builtin.second->name});
    } else if (const auto* module = owner.as<Module>()) {
      members.directories = module->directories;
      for (const Symbol member : attributeNames(resolver.ev, owner))
        members.known.push_back(
            describeMember(resolver, member, [&] { return resolver.member(owner, member); }));
    }
  };
  Importer importer(name, list);
  subject.check(&importer);
  return members;
}

std::optional<Definition> signatureOf(const Subject& subject, uint32_t offset,
                                      llvm::StringRef callee) {
  std::optional<Definition> signature;
  const auto read = [&](Resolver& resolver, Value value) { signature = resolver.signature(value); };
  Probe probe(subject, offset, callee, read);
  subject.check(&probe);
  return signature;
}

}  // namespace cutec::sema
