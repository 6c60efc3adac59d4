// What services add to a snapshot, through flip_add_record_source().
#pragma once

#include "format/record_sink.h"

namespace flip::runtime {

void AddRecordsOfSources(format::RecordSink& sink);

// For a service with a file of its own, which is to be as recent as each snapshot on disk.
void FlushWithSnapshots(void (*flush)());
void FlushServices();

}  // namespace flip::runtime
