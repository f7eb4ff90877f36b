#include "engine/document/document_edits.h"
#include "engine/function/term_code.h"
#include "engine/runtime/op_names.h"
#include "engine/tuning/proposals.h"

namespace millrace {

namespace {

bool isCallOf(const Term& term, std::string_view function) {
  return term.is(Term::Kind::Call) && term.function->names.front() == function;
}

TermPtr codeTerm(std::string code, std::vector<TermPtr> operands, std::string name = "") {
  return makeTerm(
      {.kind = Term::Kind::Code, .operands = std::move(operands), .code = std::move(code), .name = std::move(name)});
}

/// The start, stop and step of each slice in an index.
std::vector<std::vector<TermPtr>> slicesOf(const TermPtr& index) {
  std::vector<TermPtr> items = index->is(Term::Kind::Tuple) ? index->operands : std::vector<TermPtr>();
  if (index->is(Term::Kind::Constant) && index->value.typeName() == "tuple") {
    std::ranges::transform(index->value.items(), std::back_inserter(items), constantTerm);
  }
  std::vector<std::vector<TermPtr>> slices;
  for (const TermPtr& item : items) {
    std::vector<TermPtr>& bounds =
        slices.emplace_back(item->is(Term::Kind::Slice) ? item->operands : std::vector<TermPtr>());
    if (item->value.isRecord("slice")) {
      std::ranges::transform(item->value.items(), std::back_inserter(bounds), constantTerm);
    }
  }
  return slices;
}

TermPtr windowOfIndex(const TermPtr& index, const TermPtr& size) {
  const auto slices = slicesOf(index);
  const auto isNone = [](const TermPtr& bound) { return !bound->varies && bound->value.isNone(); };
  const auto isForwards = [&](const std::vector<TermPtr>& bounds) {
    return bounds.size() == 3 && isNone(bounds[2]) && std::ranges::all_of(bounds, [&](const TermPtr& bound) {
             return bound->varies || isNone(bound) || bound->value.toInteger() >= 0;
           });
  };
  if (slices.size() < 2 || !std::ranges::all_of(slices, isForwards) ||
      (slices.size() > 2 && !std::ranges::all_of(slices[2], isNone))) {
    return nullptr;
  }
  std::vector<TermPtr> window(4);
  for (int axis = 0; axis < 2; ++axis) {
    window[axis] = isNone(slices[axis][0]) ? constantTerm(0) : slices[axis][0];
    window[axis + 2] = codeTerm(
        fmt::format(fmt::runtime(isNone(slices[axis][1]) ? "_0_[{}] - _1_" : "tf.minimum(_2_, _0_[{}]) - _1_"), axis),
        {size, window[axis], slices[axis][1]});
  }
  return codeTerm("tf.stack([_0_, _1_, _2_, _3_])", window, "window");
}

/// The top, left, height and width that a call cuts out of an image of `size`; null if it is no plain crop.
TermPtr windowOf(const Term& crop, const TermPtr& size) {
  const auto argument = [&](const char* name) { return argumentOf(crop, name); };
  if (isCallOf(crop, "Tensor.__getitem__")) {
    return windowOfIndex(argument("index"), size);
  }
  if (isCallOf(crop, "tf.image.crop_to_bounding_box")) {
    return codeTerm(
        "tf.stack([_0_, _1_, _2_, _3_])",
        {argument("offset_height"), argument("offset_width"), argument("target_height"), argument("target_width")},
        "window");
  }
  if (isCallOf(crop, "tf.image.central_crop")) {
    const TermPtr sides = codeTerm("tf.cast(_0_[:2], tf.float64)", {size}, "sides");
    const TermPtr corner =
        codeTerm("tf.cast((_0_ - _0_ * _1_) / 2, tf.int32)", {sides, argument("central_fraction")}, "corner");
    return codeTerm("tf.concat([_0_, _1_[:2] - 2 * _0_], axis=0)", {corner, size}, "window");
  }
  const bool takesWholePixels =
      crop.spec && crop.spec->shape.rank() == 3 && crop.spec->shape[2] == crop.operands.front()->spec->shape[2];
  if (isCallOf(crop, "tf.image.random_crop") && takesWholePixels && crop.spec->shape.isFullyKnown()) {
    return codeTerm(fmt::format("tf.stack([tf.random.uniform([], 0, _0_[0] - {0} + 1, tf.int32), tf.random.uniform([], "
                                "0, _0_[1] - {1} + 1, tf.int32), {0}, {1}])",
                                crop.spec->shape[0], crop.spec->shape[1]),
                    {size}, "window");
  }
  const auto isFromSampler = [](const TermPtr& term) {
    return term->is(Term::Kind::Item) && term->operands[0]->is(Term::Kind::Call) &&
           term->operands[0]->function->names.front().ends_with("sample_distorted_bounding_box");
  };
  return isCallOf(crop, "tf.slice") && isFromSampler(argument("begin")) && isFromSampler(argument("size"))
             ? codeTerm("tf.concat([_0_[:2], _1_[:2]], axis=0)", {argument("begin"), argument("size")}, "window")
             : nullptr;
}

/// Nothing unless all that is done with the image is to read its shape and to crop it once.
std::optional<Listing> withCropInDecoder(const Listing& listing, const TermPtr& decode) {
  std::vector<TermPtr> readers = termsOf(listing);
  std::erase_if(readers, [&](const TermPtr& term) {
    return std::ranges::count(term->operands, decode) == 0 || isCallOf(*term, "tf.shape");
  });
  const std::int64_t channels = decode->spec->shape.dim(2);
  if (readers.size() != 1 || !readers[0]->is(Term::Kind::Call) || readers[0]->operands[0] != decode ||
      channels == unknownDim || argumentOf(*decode, "ratio")) {
    return std::nullopt;
  }
  const TermPtr size = codeTerm(fmt::format("tf.concat([tf.io.extract_jpeg_shape(_0_)[:2], [{}]], axis=0)", channels),
                                {argumentOf(*decode, "contents")}, "size");
  bool isCropped = false;
  Listing changed = rewriteTerms(listing, [&](const Term& original, const TermPtr& term) -> TermPtr {
    if (isCallOf(original, "tf.shape") && original.operands[0] == decode) {
      return original.spec->dtype == DType::Int32 ? size : codeTerm("tf.cast(_0_, tf.int64)", {size});
    }
    const TermPtr window = &original == readers[0].get() ? windowOf(*term, size) : nullptr;
    if (!window) {
      return term;
    }
    isCropped = true;
    Term cropping = *decode;
    cropping.function = library().findFunction("tf.io.decode_and_crop_jpeg");
    cropping.name = decode->name.empty() ? "image" : decode->name;
    cropping.operands.insert(cropping.operands.begin() + 1, window);
    const TermPtr image = makeTerm(std::move(cropping));
    return original.spec->shape.isFullyKnown()
               ? codeTerm(fmt::format("tf.ensure_shape(_0_, {})", shapeLiteral(original.spec->shape)), {image},
                          original.name)
               : image;
  });
  return isCropped ? std::optional(std::move(changed)) : std::nullopt;
}

bool proposeCropIn(const Subject& subject, const std::vector<const proto::Stage*>& maps, const Listing& listing,
                   Proposals& proposals) {
  // The window is drawn by other calls, which would not keep in step with those that share their seed.
  if (std::ranges::any_of(maps, [&](const proto::Stage* map) { return subject.hasSeededDraws(*map); })) {
    return false;
  }
  for (const TermPtr& term : termsOf(listing)) {
    const bool isDecoder =
        isCallOf(*term, "tf.io.decode_jpeg") && term->varies && term->keywords.size() < term->operands.size();
    if (const std::optional<Listing> cropped = isDecoder ? withCropInDecoder(listing, term) : std::nullopt) {
      Advice advice{.title = "Crop while decoding in " + quoted(*maps.front()),
                    .evidence = "Each JPEG is decoded whole and then cropped. decode_and_crop_jpeg skips most of what "
                                "lies outside the crop. "
                                "Pixels at the crop's edge change a little, and every file must really be a JPEG.",
                    .fidelity = Fidelity::Values,
                    .document = subject.document};
      for (const proto::Stage* map : maps) {
        advice.stageIds.push_back(map->id());
      }
      for (const proto::Stage* map : std::span(maps).subspan(1)) {
        removeStage(advice.document, map->id());
      }
      setFunction(advice.document, maps.front()->id(), *cropped, maps);
      proposals.push_back({std::move(advice)});
      return true;
    }
  }
  return false;
}

} // namespace

void proposeCropWhileDecoding(const Subject& subject, Proposals& proposals) {
  for (const proto::Stage* stage : subject.costlyStages()) {
    succeeds(subject, [&] {
      const proto::Stage* next = subject.after(*stage);
      if (subject.is(stage, ops::map) && !proposeCropIn(subject, {stage}, subject.listingOf(*stage), proposals) &&
          subject.is(next, ops::map) &&
          std::ranges::any_of(termsOf(subject.listingOf(*stage)),
                              [](const TermPtr& term) { return isCallOf(*term, "tf.io.decode_jpeg"); })) {
        proposeCropIn(subject, {stage, next}, composeListings(subject.listingOf(*stage), subject.listingOf(*next)),
                      proposals);
      }
    });
  }
}

} // namespace millrace
