#include "engine/export/version1_python.h"

#include "engine/core/text.h"
#include "engine/function/library.h"
#include "engine/runtime/op_names.h"
#include "engine/script/source_slicer.h"
#include "engine/stages/registry.h"
#include <map>

namespace millrace {

namespace {

/// By the start of a dotted name.
const std::map<std::string, std::string> version1Spellings = {
    {"tf.compat.v1", "tf_v1"},
    {"tf.contrib.data", "tf.data.experimental"},
    {"tf.data.AUTOTUNE", "tf.data.experimental.AUTOTUNE"},
    {"tf.data.INFINITE_CARDINALITY", "tf.data.experimental.INFINITE_CARDINALITY"},
    {"tf.data.UNKNOWN_CARDINALITY", "tf.data.experimental.UNKNOWN_CARDINALITY"},
    {"tf.data.Dataset.cardinality", "tf.data.experimental.cardinality"},
    {"tf.data.Dataset.choose_from_datasets", "tf.data.experimental.choose_from_datasets"},
    {"tf.data.Dataset.counter", "tf.data.experimental.Counter"},
    {"tf.data.Dataset.random", "tf.data.experimental.RandomDataset"},
    {"tf.data.Dataset.sample_from_datasets", "tf.data.experimental.sample_from_datasets"},
    // Only this one has get_summary().
    {"tf.data.experimental.StatsAggregator", "tf_v1.data.experimental.StatsAggregator"},
    {"tf.keras.utils.set_random_seed", "tf.random.set_seed"}};

/// Whether a stage's argument that TensorFlow 1.15 lacks changes the elements; nothing for one that it has.
std::optional<bool> laterArgumentMatters(const std::string& op, const std::string& argument) {
  if (argument == "deterministic" || argument == "synchronous" || argument == "log_warning" ||
      (op == ops::batch && argument == "num_parallel_calls")) {
    return false;
  }
  if (argument == "exclude_cols" || argument == "encoding" || argument == "stop_on_empty_dataset" ||
      argument == "rerandomize_each_iteration") {
    return true;
  }
  return std::nullopt;
}

/// "tf.data.AUTOTUNE"; empty unless the node is a name or a chain of attributes on one.
std::string dottedNameOf(const Syntax& node) {
  if (!node.is(Syntax::Kind::Attribute)) {
    return node.is(Syntax::Kind::Name) ? node.text : "";
  }
  const std::string owner = dottedNameOf(node[0]);
  return owner.empty() ? "" : owner + "." + node.text;
}

class Version1Speller {
public:
  explicit Version1Speller(std::string_view python) : source_("pipeline.py", python), text_(source_.source.text()) {
    for (const Syntax& statement : source_.root.children) {
      if (statement.is(Syntax::Kind::Import)) {
        modules_.merge(boundNames(statement));
      }
    }
    survey(source_.root);
  }

  Version1Python respell() {
    visit(source_.root, nullptr);
    Version1Python result{
        SourceSlicer(source_, {.children = source_.root.children, .span = {nullptr, 0, text_.size()}}).edited(edits_)};
    for (const auto& [headline, names] : findings_) {
      result.notes.push_back(headline + ": " + joined({names.begin(), names.end()}));
    }
    return result;
  }

private:
  using Kind = Syntax::Kind;

  void noteMissing(const std::string& name) {
    findings_["pipeline.py may not run in TensorFlow 1.15, since it uses what 1.14 lacks"].insert(name);
  }
  void insertAt(std::size_t offset, std::string text) { edits_.push_back({offset, offset, std::move(text)}); }
  /// Outer nodes are visited first, but what ends an inner one must come out first.
  void appendAt(std::size_t offset, std::string text) {
    edits_.insert(edits_.begin(), {offset, offset, std::move(text)});
  }

  /// The stage that a call builds, as far as its spelling tells.
  const StageDescriptor* stageCalledBy(const Syntax& call) const {
    if (!call.is(Kind::Call) || !call[0].is(Kind::Attribute)) {
      return nullptr;
    }
    const std::string dotted = dottedNameOf(call[0]);
    const bool isInModule = modules_.contains(dotted.substr(0, dotted.find('.')));
    // A pandas column has unique() too.
    if (isInModule ? dotted.find("data.") == std::string::npos
                   : call[0].text == "unique" && !call[0][0].is(Kind::Name) && !call[0][0].is(Kind::Call)) {
      return nullptr;
    }
    for (const StageDescriptor& stage : allStages()) {
      if (stage.op == call[0].text || (stage.functionNames + " ").find("." + call[0].text + " ") != std::string::npos) {
        return &stage;
      }
    }
    return nullptr;
  }

  void survey(const Syntax& node) {
    const bool isStage = stageCalledBy(node) != nullptr && node[0].text != "apply";
    if (node.is(Kind::Assign) && node[0].is(Kind::Call) && dottedNameOf(node[0][0]).ends_with("Table")) {
      tables_.insert(node[1].text);
    }
    for (const Syntax& child : node.children) {
      if (const Syntax& value = child.is(Kind::Keyword) ? child[0] : child; isStage && value.is(Kind::Name)) {
        stageFunctionNames_.insert(value.text);
      } else if (isStage && value.is(Kind::Function)) {
        stageLambdas_.insert(&value);
      }
      survey(child);
    }
  }

  void visit(const Syntax& node, const Syntax* function) {
    if (node.is(Kind::Import) && bindsTensorFlow(node)) {
      return;
    }
    if (node.is(Kind::Attribute) && dottedNameOf(node).starts_with("tf.")) {
      respellName(node);
      return;
    }
    noteLaterPython(node, function);
    if (node.is(Kind::Subscript) && !node[0].text.empty() && tables_.contains(node[0].text)) {
      edits_.push_back({node[0].span.end, text_.find('[', node[0].span.end) + 1, ".lookup("});
      edits_.push_back({node.span.end - 1, node.span.end, ")"});
    }
    if (const StageDescriptor* stage = stageCalledBy(node)) {
      respellStage(node, *stage);
    }
    if (node.is(Kind::Comparison) && function != nullptr) {
      respellEquality(node, *function);
    }
    for (const Syntax& child : node.children) {
      visit(child, node.is(Kind::Function) ? &node : function);
    }
  }

  void noteLaterPython(const Syntax& node, const Syntax* function) {
    if (node.is(Kind::Call) && node[0].is(Kind::Attribute)) {
      const std::string& method = node[0].text;
      if (node.children.size() == 1 &&
          (method == "numpy" || method == "cardinality" || method == "as_numpy_iterator")) {
        noteMissing(method + "()");
      } else if (method == "to_tensor" && std::ranges::count(node.children, "shape", &Syntax::text) > 0) {
        noteMissing("to_tensor(shape=…)");
      }
    }
    // The export's own functions branch too, but only on Python's values.
    if (function != nullptr &&
        (function->text.starts_with("build_dataset") || function->text.starts_with("auto_shard"))) {
      return;
    }
    if ((node.is(Kind::If) || node.is(Kind::While)) && function != nullptr) {
      noteMissing("AutoGraph, if " + function->text + " branches on a tensor");
    }
    if (const std::string_view written = node.is(Kind::Import) ? source_.source.textOf(node.span) : "";
        written.find("tensorflow") != std::string_view::npos) {
      findings_["pipeline.py may not run in TensorFlow 1.15, since only names under tf are respelled"].insert(
          std::string(written));
    }
  }

  bool bindsTensorFlow(const Syntax& import) {
    if (!boundNames(import).contains("tf")) {
      return false;
    }
    const std::string_view written = source_.source.textOf(import.span);
    const std::string own = replacedAll(written, "tensorflow as tf", "tensorflow.compat.v2 as tf");
    edits_.push_back({import.span.begin, import.span.end,
                      import.position.column == 1 ? "import tensorflow.compat.v1 as tf_v1\n" + own
                                                  : own + "; import tensorflow.compat.v1 as tf_v1"});
    return true;
  }

  void respellName(const Syntax& node) {
    const std::string name = dottedNameOf(node);
    for (const auto& [later, earlier] : version1Spellings) {
      if ((name + ".").starts_with(later + ".")) {
        edits_.push_back({node.span.begin, node.span.end, earlier + name.substr(later.size())});
        return;
      }
    }
    if (library().isAfterVersion1(name)) {
      noteMissing(name);
    }
  }

  void respellStage(const Syntax& call, const StageDescriptor& stage) {
    const Syntax& callee = call[0];
    const std::set<std::string> given = dropLaterArguments(call, stage.op);
    const std::size_t nameBegin = callee.span.end - callee.text.size();
    const bool isMethod = stage.isMethod() && dottedNameOf(callee).find(".data.") == std::string::npos;
    if (const std::string older(stage.traits.version1Transformation); isMethod && !older.empty()) {
      edits_.push_back({nameBegin, callee.span.end, "apply(tf.data.experimental." + older});
      appendAt(call.span.end, ")");
    } else if (stage.op == ops::rebatch && call.children.size() > 1 && !call[1].is(Kind::List)) {
      edits_.push_back({nameBegin, callee.span.end, "apply(tf.data.experimental.unbatch()).batch"});
    } else if (stage.traits.isAfterVersion1 && !stage.traits.isOnlyTransformation) {
      noteMissing("Dataset." + stage.op);
    } else if (stage.op == ops::paddedBatch && call.children.size() > 1 && !given.contains("padded_shapes")) {
      appendAt(call[1].span.end,
               fmt::format(", padded_shapes=tf_v1.data.get_output_shapes({})", source_.source.textOf(callee[0].span)));
    } else if (stage.op == ops::zip && call.children.size() > 2 && !call[2].is(Kind::Keyword)) {
      const auto last = std::ranges::find_if(call.children.rbegin(), call.children.rend(),
                                             [](const Syntax& argument) { return !argument.is(Kind::Keyword); });
      insertAt(call[1].span.begin, "(");
      appendAt(last->span.end, ")");
    } else if (stage.op == ops::interleave && !given.contains("cycle_length")) {
      noteMissing("interleave without cycle_length");
    } else if (stage.op == ops::chooseFromDatasets && !given.contains("stop_on_empty_dataset")) {
      findings_[otherElements].insert("choose_from_datasets goes on after an input has ended");
    } else if (given.contains("seed") || given.contains("shuffle_seed")) {
      findings_["a seed gives another order in TensorFlow 1.15"].insert(stage.op);
    }
  }

  /// Gives the names of all the arguments in the call.
  std::set<std::string> dropLaterArguments(const Syntax& call, const std::string& op) {
    const StageDescriptor& stage = stageNamed(op);
    std::set<std::string> given;
    bool followsAnother = false;
    for (std::size_t i = 1; i < call.children.size(); ++i) {
      const Syntax& argument = call[i];
      const std::size_t position = stage.isMethod() ? i : i - 1;
      const std::string name = argument.is(Kind::Keyword)           ? argument.text
                               : position < stage.parameters.size() ? stage.parameters[position].name
                                                                    : "";
      given.insert(name);
      const std::optional<bool> matters = laterArgumentMatters(op, name);
      const bool isRangeType = op == ops::range && name == "output_type" && argument.is(Kind::Keyword);
      if (!matters && name != "name" && !isRangeType) {
        followsAnother = true;
        continue;
      }
      if (followsAnother) {
        edits_.push_back({text_.rfind(',', argument.span.begin), argument.span.end, ""});
      } else {
        edits_.push_back({argument.span.begin, text_.find_first_not_of(", \n", argument.span.end), ""});
      }
      const Syntax& value = argument.is(Kind::Keyword) ? argument[0] : argument;
      const std::string_view written = source_.source.textOf(value.span);
      if (isRangeType) {
        appendAt(call.span.end, fmt::format(".map(lambda number: tf.cast(number, {}))", written));
      } else if (matters && !(*matters && written == "False")) {
        findings_[*matters ? otherElements : "arguments that TensorFlow 1.15 lacks are left out"].insert(
            fmt::format("{}{}({}={})", *matters ? "it has no " : "", op, name, written));
      }
    }
    return given;
  }

  /// In a graph of TensorFlow 1, == asks whether two tensors are the same object.
  void respellEquality(const Syntax& comparison, const Syntax& function) {
    const std::string& sign = comparison[1].text;
    const std::string_view written = source_.source.textOf(comparison.span);
    const bool comparesPythonValues =
        std::ranges::any_of(std::array{"len(", ".shape", ".dtype"},
                            [&](const char* part) { return written.find(part) != std::string_view::npos; });
    if ((sign != "==" && sign != "!=") ||
        (comparesPythonValues && written.find("tf.shape") == std::string_view::npos)) {
      return;
    }
    const auto isElement = [&](const Syntax* name) {
      return std::ranges::any_of(function[0].children, [&](const Syntax& parameter) {
        return parameter.text == name->text && parameter[0].is(Kind::Empty);
      });
    };
    if (comparison.children.size() > 2 ||
        !(stageLambdas_.contains(&function) || stageFunctionNames_.contains(function.text)) ||
        std::ranges::none_of(freeNames(comparison), isElement)) {
      findings_["TensorFlow 1.15 does not compare tensors with == and !=; if these are tensors, write tf.equal"].insert(
          std::string(written));
      return;
    }
    const std::size_t at = text_.find(sign, comparison[0].span.end);
    insertAt(comparison.span.begin, sign == "==" ? "tf.equal(" : "tf.not_equal(");
    edits_.push_back({text_.find_last_not_of(' ', at - 1) + 1, at + sign.size(), ","});
    appendAt(comparison.span.end, ")");
  }

  static constexpr const char* otherElements = "TensorFlow 1.15 may give other elements";

  ParsedSource source_;
  std::string_view text_;
  std::set<std::string> modules_;
  std::set<std::string> tables_;
  std::set<std::string> stageFunctionNames_;
  std::set<const Syntax*> stageLambdas_;
  std::vector<SourceSlicer::Edit> edits_;
  std::map<std::string, std::set<std::string>> findings_;
};

} // namespace

Version1Python respellForVersion1(std::string_view python) { return Version1Speller(python).respell(); }

} // namespace millrace
