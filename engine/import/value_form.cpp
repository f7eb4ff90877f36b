#include "engine/import/value_form.h"

#include "engine/core/philox.h"
#include "engine/core/text.h"
#include "engine/script/not_imported.h"
#include "engine/script/source_slicer.h"
#include <cmath>

namespace millrace {

namespace {

const Definition* sourceDefinitionOf(const Value& value) {
  const auto* missing = value.as<Unsupported>();
  return missing != nullptr && missing->recipe ? missing->recipe->callee.as<Definition>() : value.as<Definition>();
}

/// A def, class or import, which gives the value its name.
bool isStatement(const Definition* definition) {
  return definition != nullptr &&
         (definition->syntax->is(Syntax::Kind::Import) || definition->syntax->is(Syntax::Kind::Class) ||
          (definition->syntax->is(Syntax::Kind::Function) && !definition->syntax->text.empty()));
}

std::string importStatement(const std::string& path, const std::string& name) {
  const std::size_t dot = path.find('.');
  const std::string package = path.substr(0, dot);
  const std::string full = (package == "tf"   ? "tensorflow"
                            : package == "np" ? "numpy"
                                              : package) +
                           path.substr(package.size());
  return full == name                                         ? "import " + full
         : dot == std::string::npos || path == "tf.compat.v1" ? fmt::format("import {} as ", full)
                                                              : "";
}

} // namespace

std::string notImported(std::string_view reason) {
  return fmt::format("{}({})", notImportedName, pythonQuoted(reason));
}

Form& Form::operator<<(std::string_view text) {
  if (pieces.empty() || pieces.back().binding != nullptr) {
    pieces.emplace_back();
  }
  pieces.back().text += text;
  return *this;
}

Form& Form::operator<<(const FormBinding* binding) {
  pieces.push_back({"", binding});
  inherit(binding->statements);
  return *this;
}

Form& Form::operator<<(const Form& other) {
  pieces.insert(pieces.end(), other.pieces.begin(), other.pieces.end());
  inherit(other);
  return *this;
}

void Form::inherit(const Form& part) {
  holdsSource = holdsSource || part.holdsSource;
  isUnknown = isUnknown || part.isUnknown;
  lacksCode = lacksCode || part.lacksCode;
}

std::uint64_t Form::fingerprint() const {
  std::uint64_t hash = 0;
  for (const Piece& piece : pieces) {
    hash = mixKeys(mixKeys(hash, std::hash<std::string>()(piece.text)),
                   piece.binding != nullptr ? piece.binding->fingerprint : 0);
  }
  return hash;
}

const FormBinding* FormWriter::bindingOf(const std::string& name, const Value& value) {
  if (const auto found = known_.find({name, value.object()}); found != known_.end()) {
    return found->second;
  }
  FormBinding& binding =
      bindings_.emplace_back(FormBinding{.name = name, .fingerprint = std::hash<std::string>()(name)});
  if (value.object() != nullptr) {
    known_[{name, value.object()}] = &binding;
  }
  writeStatements(binding, value);
  binding.fingerprint = binding.statements.fingerprint();
  return &binding;
}

void FormWriter::writeStatements(FormBinding& binding, const Value& value) {
  Form& form = binding.statements;
  const Definition* definition = sourceDefinitionOf(value);
  const std::string import =
      value.as<Module>() != nullptr ? importStatement(value.as<Module>()->path, binding.name) : "";
  if (!import.empty()) {
    form << (import.ends_with(' ') ? import : import + " as ") << &binding;
  } else if (isStatement(definition) &&
             (definition->syntax->text == binding.name || definition->syntax->is(Syntax::Kind::Import))) {
    form << commentsAbove(*definition->source, *definition->syntax) << writeSource(*definition, &binding)
         << commentAfter(*definition->source, *definition->syntax);
    binding.isFunction = definition->syntax->is(Syntax::Kind::Function);
    if (const auto* type = value.as<UserClass>()) {
      for (const std::string& name : type->reassigned) {
        form << "\n" << &binding << "." << name << " = " << formOf(type->members.at(name));
      }
    }
  } else if (const auto* instance = value.as<Instance>(); instance != nullptr && !instance->recipe) {
    const Form type = instance->type ? formOf(instance->type) : writeLibraryName("types.SimpleNamespace");
    form << &binding << " = " << type;
    if (instance->type) {
      form << ".__new__(" << type << ")";
    } else {
      form << "()";
    }
    for (const auto& [name, attribute] : instance->attributes) {
      if (attribute.as<DatasetValue>() == nullptr) {
        form << "\n" << &binding << "." << name << " = " << formOf(attribute);
      }
    }
  } else {
    form << &binding << " = " << formOf(value);
  }
}

Form FormWriter::writeSource(const Definition& definition, const FormBinding* self) {
  const Syntax& syntax = *definition.syntax;
  std::map<std::size_t, std::pair<std::size_t, Form>> holes;
  if (const auto* offset = syntax.constant.get<std::int64_t>(); offset != nullptr && self != nullptr) {
    holes[*offset] = {*offset + syntax.text.size(), Form() << self};
  }
  // A default was computed when the function was defined; the names in it may have changed since.
  if (const auto* function = dynamic_cast<const UserFunction*>(&definition)) {
    for (const Syntax& parameter : syntax[0].children) {
      const auto names = freeNames(parameter[0]);
      const auto stillHolds = [&](const Syntax* name) {
        Scope* holder = function->scope->find(name->text);
        return holder != nullptr && holder->variables[name->text].isSameAs(function->defaults.at(parameter.text));
      };
      if (!names.empty() && !(parameter[0].is(Syntax::Kind::Name) && stillHolds(names.front()))) {
        holes[parameter[0].span.begin] = {parameter[0].span.end, formOf(function->defaults.at(parameter.text))};
      }
    }
  }
  for (const Syntax* name : freeNames(syntax)) {
    const auto after = holes.upper_bound(name->span.begin);
    Scope* holder = definition.scope->find(name->text);
    if (holder == nullptr || (after != holes.begin() && std::prev(after)->second.first > name->span.begin)) {
      continue;
    }
    holes[name->span.begin] = {name->span.end, Form() << bindingOf(name->text, holder->variables[name->text])};
  }
  const SourceSlicer slicer(*definition.source, syntax);
  Form form{.holdsSource = true, .isUnknown = dynamic_cast<const QuotedExpression*>(&definition) != nullptr};
  std::size_t at = syntax.span.begin;
  for (const auto& [begin, hole] : holes) {
    form << slicer.slice(std::exchange(at, hole.first), begin) << hole.second;
  }
  return form << slicer.slice(at, syntax.span.end);
}

Form FormWriter::writeItems(const std::vector<Value>& items) {
  constexpr std::size_t itemsPerLine = 8;
  Form form;
  for (std::size_t i = 0; i < items.size(); ++i) {
    form << (i == 0 ? "" : i % itemsPerLine == 0 ? ",\n    " : ", ") << formOf(items[i]);
  }
  return form;
}

Form FormWriter::writeLibraryName(const std::string& path) {
  const std::string package = path.substr(0, path.find('.'));
  const Value module = resolveLibraryName(package);
  return module.as<Module>() == nullptr ? Form() << path
                                        : Form() << bindingOf(package, module) << path.substr(package.size());
}

Form FormWriter::writeRecipe(const Recipe& recipe) {
  Form form = recipe.callee.as<Text>() != nullptr ? Form() << recipe.callee.toText() : formOf(recipe.callee);
  form << "(" << writeItems(recipe.arguments.positional);
  for (bool first = recipe.arguments.positional.empty(); const auto& [name, value] : recipe.arguments.named) {
    form << (std::exchange(first, false) ? "" : ", ") << name << "=" << formOf(value);
  }
  return form << ")";
}

Form FormWriter::writeTensor(const Symbol& symbol) {
  const Tensor& tensor = symbol.constant.value();
  const Form values = formOf(pythonValue(tensor, Text::Kind::Str));
  if (!symbol.isNumpy) {
    return writeLibraryName("tf.constant") << "(" << values << ", " << formOf(tensor.dtype())
                                           << (tensor.size() == 0 ? ", " + tensor.shape().toString() : "") << ")";
  }
  return writeLibraryName("np.array") << "(" << values
                                      << (tensor.dtype() == DType::String
                                              ? ")"
                                              : fmt::format(", dtype=\"{}\")", tensor.dtype()));
}

Form FormWriter::formOf(const Value& value) {
  const NestingGuard guard;
  Trace::current().spend();
  Form form;
  if (const Definition* definition = sourceDefinitionOf(value)) {
    if (isStatement(definition)) {
      return form << bindingOf(definition->syntax->is(Syntax::Kind::Import) ? (*definition->syntax)[0].text
                                                                            : definition->syntax->text,
                               value);
    }
    const Form source = writeSource(*definition, nullptr);
    const bool spansLines =
        definition->source->source.textOf(definition->syntax->span).find('\n') != std::string_view::npos;
    return spansLines ? form << "(" << source << ")" : source;
  }
  if (value.object() != nullptr && value.object()->recipe) {
    return writeRecipe(*value.object()->recipe);
  }
  if (const auto* text = value.as<Text>()) {
    const std::string quoted = pythonQuoted(text->text, text->kind == Text::Kind::Bytes);
    return text->kind == Text::Kind::Path ? writeLibraryName("pathlib.Path") << "(" << quoted << ")" : form << quoted;
  }
  if (const auto* sequence = value.as<Sequence>()) {
    if (sequence->kind >= Sequence::Kind::Shape) {
      return writeLibraryName("tf.TensorShape")
             << "(" << (sequence->kind == Sequence::Kind::Shape ? formOf(Value::list(sequence->items)) : formOf({}))
             << ")";
    }
    if (sequence->kind == Sequence::Kind::Set) {
      return form << "set([" << writeItems(sequence->items) << "])";
    }
    const bool isList = sequence->kind == Sequence::Kind::List;
    return form << (isList ? "[" : "(") << writeItems(sequence->items)
                << (isList                        ? "]"
                    : sequence->items.size() == 1 ? ",)"
                                                  : ")");
  }
  if (const auto* dict = value.as<Dict>()) {
    const bool isLong = dict->items().size() > 2;
    form << (isLong ? "{\n    " : "{");
    for (bool first = true; const auto& [key, item] : dict->items()) {
      form << (std::exchange(first, false) ? "" : isLong ? ",\n    " : ", ") << formOf(key) << ": " << formOf(item);
    }
    return form << (isLong ? ",\n}" : "}");
  }
  if (const auto* symbol = value.as<Symbol>()) {
    return writeTensor(*symbol);
  }
  if (const auto* method = value.as<BoundMethod>()) {
    return (method->self.as<Instance>() != nullptr
                ? form << bindingOf(asciiLower(method->self.typeName()) + "_object", method->self)
                : form << formOf(method->self))
           << "." << method->name;
  }
  if (const auto* instance = value.as<Instance>()) {
    return form << bindingOf(asciiLower(instance->typeName()) + "_object", value);
  }
  if (const auto* module = value.as<Module>()) {
    return writeLibraryName(module->path);
  }
  if (value.as<LibraryFunction>() != nullptr || value.get<DType>() != nullptr) {
    return writeLibraryName(value.repr());
  }
  if (const auto* number = value.get<double>(); number != nullptr && !std::isfinite(*number)) {
    return form << fmt::format("float(\"{}\")", *number);
  }
  if (value.object() == nullptr) {
    return form << value.repr();
  }
  // Only the script's own statements can make this again; if they cannot be kept, the name marks the stage.
  const auto* missing = value.as<Unsupported>();
  form.isUnknown = form.lacksCode = true;
  return form << notImported(missing != nullptr ? missing->reason.message : "a " + value.typeName());
}

} // namespace millrace
