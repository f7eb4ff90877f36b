#pragma once

#include "engine/stages/stage_call.h"

namespace millrace {

StageDescriptor applyStage();
StageDescriptor assertCardinalityStage();
StageDescriptor autoShardStage();
StageDescriptor batchStage();
StageDescriptor bucketBySequenceLengthStage();
StageDescriptor bytesProducedStatsStage();
StageDescriptor cacheStage();
StageDescriptor chooseFromDatasetsStage();
StageDescriptor concatenateStage();
StageDescriptor counterStage();
StageDescriptor csvStage();
StageDescriptor enumerateStage();
StageDescriptor expressionStage();
StageDescriptor filterStage();
StageDescriptor fixedLengthRecordStage();
StageDescriptor flatMapStage();
StageDescriptor fromTensorSlicesStage();
StageDescriptor fromTensorsStage();
StageDescriptor groupByWindowStage();
StageDescriptor ignoreErrorsStage();
StageDescriptor interleaveStage();
StageDescriptor latencyStatsStage();
StageDescriptor listFilesStage();
StageDescriptor makeCsvDatasetStage();
StageDescriptor mapStage();
StageDescriptor paddedBatchStage();
StageDescriptor prefetchStage();
StageDescriptor raggedBatchStage();
StageDescriptor randomStage();
StageDescriptor rangeStage();
StageDescriptor rebatchStage();
StageDescriptor repeatStage();
StageDescriptor sampleFromDatasetsStage();
StageDescriptor scanStage();
StageDescriptor serviceStage();
StageDescriptor shardStage();
StageDescriptor shuffleStage();
StageDescriptor skipStage();
StageDescriptor sparseBatchStage();
StageDescriptor takeStage();
StageDescriptor takeWhileStage();
StageDescriptor textLineStage();
StageDescriptor tfRecordStage();
StageDescriptor unbatchStage();
StageDescriptor uniqueStage();
StageDescriptor windowStage();
StageDescriptor zipStage();

/// TensorFlow's own spellings of the auto_shard stage.
void registerAutoShard(Library& library);
/// tf.io.TFRecordOptions.
void registerRecordOptions(Library& library);

/// Shared by a few of them.
StageParameter paddedShapesParameter();
StageParameter paddingValuesParameter();
StageParameter rerandomizeParameter();
/// The most precise spec that fits the elements of all. Fails if their types differ.
ElementSpec commonSpec(std::span<const ElementSpec> specs);

} // namespace millrace
