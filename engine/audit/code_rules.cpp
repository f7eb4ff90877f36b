#include "engine/audit/inspection.h"
#include "engine/core/text.h"
#include "engine/runtime/op_names.h"
#include "engine/script/outside_code.h"

namespace millrace {

namespace {

using Kind = Syntax::Kind;

constexpr std::string_view datasetOnlyMethods = "batch padded_batch ragged_batch prefetch unbatch interleave flat_map";
constexpr std::string_view datasetMethods =
    "batch padded_batch ragged_batch prefetch unbatch interleave flat_map map filter shuffle cache repeat take skip "
    "shard with_options concatenate apply window rebatch bucket_by_sequence_length ignore_errors enumerate";

bool callsMethod(const Syntax& node, std::string_view methods) {
  return node.is(Kind::Call) && node[0].is(Kind::Attribute) && isAmong(node[0].text, methods);
}

const Syntax* givenArgument(const Syntax& call, std::size_t place, std::string_view keyword) {
  for (const Syntax& argument : std::span(call.children).subspan(1)) {
    if (argument.is(Kind::Keyword) && argument.text == keyword) {
      return &argument[0];
    }
  }
  return place + 1 < call.children.size() && !call[place + 1].is(Kind::Keyword) ? &call[place + 1] : nullptr;
}

bool anySyntax(const Syntax& root, const std::function<bool(const Syntax&)>& test) {
  bool isThere = false;
  visitSyntax(root, [&](const Syntax& node) { return !(isThere = isThere || test(node)); });
  return isThere;
}

/// What only the text shows: a call that builds nothing, or Python that runs once or in each worker.
class CodeRules {
public:
  CodeRules(Inspection& inspection, const UserFile& file) : inspection_(inspection), file_(file) {
    index_.add(file.root());
    visitSyntax(file.root(), [&](const Syntax& node) {
      if (node.is(Kind::Assign) && node.children.size() == 2) {
        const bool isSpread =
            node[0].is(Kind::Tuple) && node[1].is(Kind::Tuple) && node[0].children.size() == node[1].children.size();
        for (std::size_t i = 0; i < (isSpread ? node[0].children.size() : 1); ++i) {
          values_.emplace(file.textOf(isSpread ? node[1][i] : node[1]), isSpread ? &node[0][i] : &node[0]);
        }
      } else if (callsMethod(node, datasetOnlyMethods)) {
        for (const Syntax* link = &node; callsMethod(*link, datasetMethods); link = &(*link)[0][0]) {
          batched_.insert(file.textOf((*link)[0][0]));
        }
      } else if (node.is(Kind::Class)) {
        for (const Syntax& member : node[1].children) {
          if (member.is(Kind::Function) && isAmong(member.text, "__call__ call")) {
            callMethods_.emplace(node.text, &member);
          }
        }
      } else if (callsMethod(node, "sort")) {
        sorted_.insert(file.textOf(node[0][0]));
      }
      return true;
    });
  }

  void run() {
    visitSyntax(file_.root(), [&](const Syntax& node) {
      if (node.is(Kind::Expression) && callsMethod(node[0], datasetMethods) && !callsMethod(node[0], "take skip") &&
          isDataset(node[0][0][0])) {
        add("result_discarded", node,
            fmt::format("{} gives a new dataset, which is thrown away, so it has no effect; assign the result",
                        node[0][0].text),
            excerpt(file_.textOf(node)) + " is a statement by itself");
      } else if (callsMethod(node, "map filter interleave flat_map") && node.children.size() > 1 && isDataset(node)) {
        std::set<const Syntax*> followed;
        findTracedDraws(node[1].is(Kind::Keyword) ? node[1][0] : node[1], true, followed);
      } else if (callsMethod(node, "shard") && isDataset(node)) {
        checkSeedsBefore(node);
      } else if (callsMethod(node, "from_tensor_slices zip") ||
                 (node.is(Kind::Call) && file_.textOf(node[0]) == "zip")) {
        checkListings(node);
      }
      return true;
    });
  }

private:
  void add(const char* kind, const Syntax& node, std::string text, std::string evidence) {
    const std::string source = file_.name() + file_.placeOf(node.span.begin);
    std::vector<Finding>& findings = inspection_.report.findings;
    if (std::ranges::none_of(
            findings, [&](const Finding& other) { return other.mistake.kind == kind && other.source == source; })) {
      const auto stage = std::ranges::find(inspection_.plan.stages, source, &PlannedStage::source);
      const bool hasStage = stage != inspection_.plan.stages.end();
      findings.push_back({{.kind = kind,
                           .text = std::move(text),
                           .stageId = hasStage ? stage->id : "",
                           .stageName = hasStage ? stage->name : ""},
                          std::move(evidence),
                          source});
    }
  }

  /// What may have been assigned to a name or an attribute, or returned by a call of the user's function.
  std::vector<const Syntax*> valuesOf(const Syntax& node) const {
    std::vector<const Syntax*> values;
    if (node.is(Kind::Name) || node.is(Kind::Attribute)) {
      for (auto [entry, end] = values_.equal_range(file_.textOf(node)); entry != end; ++entry) {
        const Syntax& scope = file_.scopeOf(*entry->second);
        if (node.is(Kind::Attribute) || &scope == &file_.root() ||
            (scope.span.begin <= node.span.begin && node.span.end <= scope.span.end)) {
          values.push_back(entry->second);
        }
      }
    }
    for (const Syntax* function :
         node.is(Kind::Call) ? index_.functionsCalledBy(node[0]) : std::vector<const Syntax*>()) {
      visitSyntax((*function)[1], [&](const Syntax& inner) {
        if (inner.is(Kind::Return) || (&inner == &(*function)[1] && !inner.is(Kind::Block))) {
          values.push_back(inner.is(Kind::Return) ? &inner[0] : &inner);
        }
        return !inner.is(Kind::Function);
      });
    }
    return values;
  }

  /// Visits the expression and all that flows into it, each once, except below where `visit` gives false.
  void visitFlow(const Syntax& root, const std::function<bool(const Syntax&)>& visit) const {
    std::set<const Syntax*> seen = {&root};
    for (std::vector pending = {&root}; !pending.empty();) {
      const Syntax& next = *pending.back();
      pending.pop_back();
      visitSyntax(next, [&](const Syntax& node) {
        const bool goesOn = visit(node);
        for (const Syntax* value : goesOn ? valuesOf(node) : std::vector<const Syntax*>()) {
          if (seen.insert(value).second) {
            pending.push_back(value);
          }
        }
        return goesOn;
      });
    }
  }

  bool isDataset(const Syntax& node, int depth = 0) const {
    constexpr int deepest = 6;
    const std::string path = node.is(Kind::Call) ? index_.pathOf(node[0]) : "";
    if (batched_.contains(file_.textOf(node)) || callsMethod(node, datasetOnlyMethods) ||
        (path.starts_with("tensorflow.data.") && !path.ends_with("Options")) ||
        path.ends_with("_dataset_from_directory")) {
      return true;
    }
    if (callsMethod(node, datasetMethods)) {
      return isDataset(node[0][0], depth);
    }
    return depth < deepest &&
           std::ranges::any_of(valuesOf(node), [&](const Syntax* value) { return isDataset(*value, depth + 1); });
  }

  bool isPythonDraw(const Syntax& call) const {
    const auto drawsInPython = [&](const Syntax& node) {
      const std::string path = node.is(Kind::Call) ? index_.pathOf(node[0]) : "";
      return (path.starts_with("random.") || path.starts_with("numpy.random.")) && !path.ends_with("seed");
    };
    const bool isOfGenerator =
        call.is(Kind::Call) && call[0].is(Kind::Attribute) &&
        std::ranges::any_of(valuesOf(call[0][0]), [&](const Syntax* value) {
          return drawsInPython(*value) && isAmong((*value)[0].text, "default_rng RandomState Random Generator");
        });
    return drawsInPython(call) || isOfGenerator;
  }

  /// The function that it names, or the method by which the object that it gives is called.
  std::vector<const Syntax*> functionsRunBy(const Syntax& node) const {
    std::vector<const Syntax*> functions = index_.functionsCalledBy(node);
    std::vector<const Syntax*> objects = node.is(Kind::Call) ? std::vector{&node} : valuesOf(node);
    for (const Syntax* object : objects) {
      if (object->is(Kind::Call) && callMethods_.contains((*object)[0].text)) {
        functions.push_back(callMethods_.at((*object)[0].text));
      }
    }
    return functions;
  }

  /// A function that is only named runs too, unless it is handed to Python.
  void findTracedDraws(const Syntax& code, bool isNamed, std::set<const Syntax*>& followed) {
    const auto isEager = [&](const Syntax& node) {
      return node.is(Kind::Attribute) ? isAmong(node.text, "py_function numpy_function py_func from_generator")
                                      : node.is(Kind::Name) && isAmong(node.text, "py_function numpy_function");
    };
    visitSyntax(code, [&](const Syntax& node) {
      // A seed that is drawn once keeps two TensorFlow draws in step.
      const bool isSeed =
          (node.is(Kind::Keyword) && node.text == "seed") ||
          (node.is(Kind::Assign) && asciiLower(file_.textOf(node[1])).find("seed") != std::string::npos);
      if (isSeed || (node.is(Kind::Call) && isEager(node[0])) ||
          (node.is(Kind::Function) && !node.text.empty() && !isNamed)) {
        return false;
      }
      if (isPythonDraw(node)) {
        add("python_draw_in_map", node,
            "Python's and NumPy's draws run once, while the function is traced, so every example gets the same value "
            "in every epoch; draw with tf.random",
            excerpt(file_.textOf(node)) + " runs once");
      }
      for (const Syntax* function : functionsRunBy(node)) {
        const bool isDecorated = function->children.size() > 2 && anySyntax((*function)[2], isEager);
        if (!isDecorated && followed.insert(function).second) {
          findTracedDraws((*function)[1], false, followed);
        }
      }
      return true;
    });
  }

  void checkSeedsBefore(const Syntax& shard) {
    const Syntax* index = givenArgument(shard, 1, "index");
    const bool followsShuffle = std::ranges::any_of(inspection_.stages, [](const DatasetPtr& stage) {
      return isOp(*stage, ops::shard) && anyStageOf(stage, [](const Dataset& before) { return flowOf(before).draws; });
    });
    if (index == nullptr || index->is(Kind::Constant) || !followsShuffle) {
      return;
    }
    const auto check = [&](const Syntax* seed) {
      bool differs = false;
      if (seed != nullptr && seed->span.end < shard.span.end) {
        visitFlow(*seed, [&](const Syntax& node) {
          const std::string path = index_.pathOf(node);
          differs =
              differs || file_.textOf(node) == file_.textOf(*index) || path.starts_with("time.") || path == "os.getpid";
          return !differs;
        });
      }
      if (differs) {
        add("seed_per_worker", *seed,
            "the order before the shard has another seed in each worker, so some rows are read twice and others "
            "never; use one seed before the shard, and the worker's own after it",
            fmt::format("the seed {} differs between workers", excerpt(file_.textOf(*seed))));
      }
    };
    visitFlow(shard[0][0], [&](const Syntax& node) {
      check(callsMethod(node, "shuffle list_files") ? givenArgument(node, node[0].text == "shuffle" ? 1 : 2, "seed")
                                                    : nullptr);
      return true;
    });
    visitSyntax(file_.root(), [&](const Syntax& node) {
      check(callsMethod(node, "set_seed set_random_seed") ? givenArgument(node, 0, "seed") : nullptr);
      return true;
    });
  }

  /// The calls that list a folder for it, in the file system's order. One in a helper counts for each call of that.
  std::set<const Syntax*> unsortedListingsIn(const Syntax& value) const {
    const auto isListing = [&](const Syntax& node) {
      return node.is(Kind::Call) && isAmong(node[0].text, "glob iglob rglob listdir iterdir scandir");
    };
    const auto isSorted = [&](const Syntax& node) {
      return (node.is(Kind::Call) && isAmong(node[0].text, "sorted sort natsorted len")) ||
             sorted_.contains(file_.textOf(node));
    };
    std::set<const Syntax*> listings;
    visitFlow(value, [&](const Syntax& node) {
      bool lists = isListing(node);
      if (node.is(Kind::Call) && !index_.functionsCalledBy(node[0]).empty()) {
        visitFlow(node, [&](const Syntax& inner) {
          lists = lists || isListing(inner);
          return !isSorted(inner);
        });
      }
      if (lists) {
        listings.insert(&node);
      }
      return !lists && !isSorted(node);
    });
    return listings;
  }

  void checkListings(const Syntax& call) {
    const bool isPacked = call.children.size() == 2 && (call[1].is(Kind::Tuple) || call[1].is(Kind::Dict));
    std::set<std::set<const Syntax*>> kinds;
    for (const Syntax& part : isPacked ? std::span(call[1].children) : std::span(call.children).subspan(1)) {
      kinds.insert(unsortedListingsIn(part));
    }
    kinds.erase(std::set<const Syntax*>());
    // Lists that are made from one listing keep its order.
    if (kinds.size() > 1 && std::ranges::none_of(*kinds.begin(), [&](const Syntax* listing) {
          return kinds.rbegin()->contains(listing);
        })) {
      add("unsorted_listings", call,
          "two listings of folders are paired unsorted, and a file system orders each in its own way, so files meet "
          "the wrong partner; sort both",
          fmt::format("{} and {} are not sorted", excerpt(file_.textOf(**kinds.begin()->begin())),
                      excerpt(file_.textOf(**kinds.rbegin()->begin()))));
    }
  }

  Inspection& inspection_;
  const UserFile& file_;
  ScriptIndex index_;
  /// By the text of their targets.
  std::multimap<std::string, const Syntax*> values_;
  /// The texts of what such methods are called on.
  std::set<std::string> batched_;
  std::set<std::string> sorted_;
  /// By the name of their class.
  std::map<std::string, const Syntax*> callMethods_;
};

} // namespace

void checkCode(Inspection& inspection) {
  for (const UserFile& file : inspection.files) {
    CodeRules(inspection, file).run();
  }
}

} // namespace millrace
