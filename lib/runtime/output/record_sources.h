// What services add to a snapshot, through flip_add_record_source().
#pragma once

#include "format/record_sink.h"

namespace flip::runtime {

void AddRecordsOfSources(format::RecordSink& sink);

}  // namespace flip::runtime
