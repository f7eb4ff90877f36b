#include "engine/runtime/state_archive.h"

#include "engine/formats/array_formats.h"
#include "engine/runtime/files_in_state.h"
#include "engine/runtime/spec_check.h"

namespace millrace {

std::size_t StateArchive::exchangeCount(std::size_t count) {
  transfer(count);
  require(!reader_ || count <= reader_->rest().size());
  return count;
}

void StateArchive::transferFitting(Element& element, const ElementSpec& spec) {
  transfer(element);
  require(!reader_ || isElementOf(spec, element.components));
}

void StateArchive::transferFitting(std::deque<Element>& elements, const ElementSpec& spec) {
  transfer(elements);
  require(!reader_ ||
          std::ranges::all_of(elements, [&](const Element& element) { return isElementOf(spec, element.components); }));
}

DatasetPtr StateArchive::exchangeFitting(DatasetPtr dataset, const ElementSpec& spec) {
  transfer(dataset);
  require(!reader_ || specsAgree(spec, dataset->spec()));
  return dataset;
}

void StateArchive::transfer(std::string& text) {
  if (reader_) {
    text = reader_->delimited();
  } else {
    appendDelimited(bytes_, text);
  }
}

void StateArchive::transfer(const std::string*& interned) {
  const std::string text = exchange(interned != nullptr ? *interned : std::string());
  if (reader_) {
    interned = text.empty() ? nullptr : intern(text);
  }
}

void StateArchive::transfer(Origin& origin) {
  (*this)(origin.file, origin.record, origin.isLine);
  FilesInState::note(origin);
}

void StateArchive::transfer(Tensor& tensor) {
  if (exchange(tensor.dtype() == DType::Variant)) {
    transferVariant(tensor);
  } else if (reader_) {
    tensor = decodeTensorProto(reader_->delimited());
  } else {
    appendDelimited(bytes_, encodeTensorProto(tensor));
  }
}

void StateArchive::transferVariant(Tensor& tensor) {
  const NestingGuard guard;
  const auto held = reader_ ? nullptr : tensor.owner().variant();
  DatasetPtr dataset = std::dynamic_pointer_cast<const Dataset>(held);
  if (exchange(dataset != nullptr)) {
    transfer(dataset);
    if (reader_) {
      tensor = Tensor::variant(dataset);
    }
    return;
  }
  std::vector<Tensor> parts = exchange(reader_ ? std::vector<Tensor>() : tensor.as<Composite>().parts);
  if (reader_) {
    tensor = packComposite(std::move(parts));
  }
}

void StateArchive::transfer(Element& element) {
  (*this)(element.components, element.origin);
  std::vector<Origin> rows = exchange(element.rowOrigins ? *element.rowOrigins : std::vector<Origin>());
  if (reader_) {
    element.rowOrigins = rows.empty() ? nullptr : std::make_shared<const std::vector<Origin>>(std::move(rows));
  }
}

void StateArchive::transfer(DatasetPtr& dataset) {
  const NestingGuard guard;
  const std::size_t ordinal = exchange(reader_ ? 0 : dataset->site().ordinal);
  require(ordinal < run_.sites().sites.size());
  const auto& site = run_.sites().sites[ordinal];
  if (site->isTopLevel) {
    if (reader_) {
      dataset = run_.sites().datasets[ordinal];
    }
    require(dataset != nullptr);
    return;
  }
  std::vector<DatasetPtr> inputs = exchange(reader_ ? std::vector<DatasetPtr>() : dataset->inputs());
  std::vector<StageArgument> arguments = reader_ ? site->arguments : dataset->arguments();
  for (StageArgument& argument : arguments) {
    transfer(argument.values);
  }
  if (reader_) {
    require(site->couldMake && site->couldMake(inputs, arguments));
    dataset = std::make_shared<Dataset>(site, std::move(inputs), std::move(arguments));
  }
  if (dataset->ownState()) {
    dataset->ownState()->transfer(*this);
  }
}

void StateArchive::transfer(std::exception_ptr& error) {
  if (!exchange(error != nullptr)) {
    error = nullptr;
    return;
  }
  Error content(ErrorCode::Internal, "");
  if (!reader_) {
    try {
      std::rethrow_exception(error);
    } catch (...) {
      content = currentError();
    }
  }
  (*this)(content.code, content.message, content.position.file, content.position.line, content.position.column,
          content.stageId, content.stageName, content.origin);
  require(content.code <= ErrorCode::DataLoss);
  if (reader_) {
    error = std::make_exception_ptr(content);
  }
}

} // namespace millrace
