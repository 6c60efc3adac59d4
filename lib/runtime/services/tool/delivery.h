// Calls the tool's functions. Everything but StartDelivery() is for Visit::Run().
#pragma once

#include <pthread.h>

#include "flip/tool.h"

namespace flip::runtime {

// A thread's first event sets `thread_key`. `on_first_event` runs once, on the tool's stack, after the first
// enter.
void StartDelivery(const flip_tool& definition, pthread_key_t thread_key, void (*on_first_event)());

void DeliverNews(void* news);
// These get the calling thread's ToolThread.
void DeliverThreadEnd(void* thread);
void DeliverProcessEnd(void* thread);

// In the child of a fork. The tool is told at the next visit, when the fork is over for it too.
void NoteFork();

}  // namespace flip::runtime
